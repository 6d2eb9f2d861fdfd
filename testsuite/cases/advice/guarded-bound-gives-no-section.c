// case: a bound that is read through a pointer under a test gives a section only if the region's own clause names the pointer
// expect: run-error
// devices: emulated
// stdout: named on the region: 6
// stderr: device code reads `weights[k]` at host address
// stderr: guarded-bound-gives-no-section.c:{@read}
#include <stdio.h>

struct grid { int depth; };

static void named_on_the_region(const struct grid *grid, const int *weights, int *out) {
#pragma acc parallel loop copyin(grid[0:1]) copy(out[0:4])
  for (int i = 0; i < 4; i++)
    if (i % 2)
      for (int k = 0; k < grid->depth; k++) out[i] += weights[k];
}

static void named_outside(const struct grid *grid, const int *weights, int *out) {
#pragma acc data copyin(grid[0:1])
#pragma acc parallel loop copy(out[0:4])
  for (int i = 0; i < 4; i++)
    if (i % 2)
      for (int k = 0; k < grid->depth; k++) out[i] += weights[k]; /*@read*/
}

int main(void) {
  struct grid grid = {3};
  int weights[3] = {1, 2, 3}, out[4] = {0};
  named_on_the_region(&grid, weights, out);
  printf("named on the region: %d\n", out[1]);
  fflush(stdout);
  named_outside(&grid, weights, out);
}
