// case: the rows of a thread's tile share their loads, unless an iteration writes before it reads
// flags: -Minfo=accel
// devices: emulated nvidia
// compiler: Rows in lock step share their loads of from
// compiler-not: share their loads of both
#include <stdlib.h>
#include <string.h>

static void sweeps(int device, int height, int width, int *from, int *to, int *both) {
  int cells = height * width;
#pragma acc data copyin(from[0:cells]) copy(to[0:cells], both[0:cells]) if(device)
  {
#pragma acc parallel loop collapse(2) if(device)
    for (int y = height - 3; y >= 2; y--)
      for (int x = 1; x < width; x++) {
        int p = y * width + x;
        to[p] = from[p - 2 * width] + 2 * from[p] + 3 * from[p + width] + 4 * from[p + width - 1] + 5 * from[p - 1];
      }
#pragma acc parallel loop collapse(2) if(device)
    for (int x = 0; x < width; x++)
      for (int y = 0; y < height - 2; y += 2)
        to[y * width + x] += from[y * width + x] + 2 * from[(y + 1) * width + x] + 3 * from[(y + 2) * width + x];
#pragma acc parallel loop collapse(2) if(device)
    for (int y = 0; y < height; y++)
      for (int x = 0; x < width; x++) {
        int p = y * width + x, before = both[p];
        both[from[p] < 0 ? 0 : p] = before + 1;
        to[p] += before * both[p];
      }
  }
}

int main(void) {
  int height = 703, width = 517, cells = height * width, *data[2];
  for (int device = 0; device < 2; device++) {
    int *all = data[device] = malloc(3 * cells * sizeof *all);
    for (int i = 0; i < 3 * cells; i++) all[i] = i * 31 % 97;
    sweeps(device, height, width, all, all + cells, all + 2 * cells);
  }
  return memcmp(data[0], data[1], 3 * cells * sizeof(int)) != 0;
}
