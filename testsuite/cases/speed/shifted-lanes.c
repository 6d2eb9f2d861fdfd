// case: lanes that are shifted to align a loop's stores still run each iteration once, for every length
// flags: -Minfo=accel
// devices: emulated nvidia
// compiler: Lanes are shifted by 1 to align the stores
// compiler: Lanes are shifted by 5 to align the stores
#include <stdlib.h>

static int is_wrong(int height, unsigned width) {
  int cells = height * width, *grid = calloc(cells, sizeof *grid), wrong = 0;
  long count = 0, last = -1;
#pragma acc parallel loop collapse(2) copy(grid[0:cells]) reduction(+ : count)
  for (int y = 0; y < height; y++)
    for (unsigned x = 1; x < width - 1; x++) grid[y * width + x] += 1, count++;
#pragma acc kernels copy(grid[0:cells])
  for (int i = 2; i < cells - 3; i++) grid[i + 3] += 2, last = i;
  for (int i = 0; i < cells; i++) wrong |= grid[i] != (i % width > 0 && i % width < width - 1) + 2 * (i >= 5);
  free(grid);
  return wrong || count != height * (width - 2) || last != (cells > 5 ? cells - 4 : -1);
}

int main(void) {
  for (unsigned width = 2; width < 140; width++)
    if (is_wrong(3, width)) return 1;
  return is_wrong(700, 512) || is_wrong(700, 513) || is_wrong(700, 514);
}
