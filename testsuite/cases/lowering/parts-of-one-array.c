// case: a region reaches the parts of an array, or of a table of pointers, that are mapped one by one
#include <stdlib.h>
enum { N = 500 };
static int rows[4][N], flat[8 * N], first[N], second[N];

#define EXPECT(condition) if (!(condition)) return __LINE__

int main(int argc, char **argv) {
  int k = argc, *all = flat;
  for (int i = 0; i < N; i++) rows[3][i] = flat[5 * N + i] = first[i] = i;

#pragma acc parallel loop copyout(all[0:N]) copyin(all[5*N:N])
  for (int i = 0; i < N; i++) all[i] = all[5 * N + i] + 1;
  EXPECT(flat[7] == 8 && flat[N] == 0);
#pragma acc parallel loop copy(rows[k][0:N]) copyin(rows[k+2][0:N])
  for (int i = 0; i < N; i++) rows[k][i] += rows[k + 2][i] + 2;
  EXPECT(rows[1][7] == 9 && rows[2][0] == 0);

  int **table = malloc(2 * sizeof *table);
  table[0] = first, table[1] = second;
#pragma acc parallel loop copyout(table[k][0:N]) copyin(table[k-1][0:N])
  for (int i = 0; i < N; i++) table[k][i] = table[k - 1][i] + 3;
  EXPECT(second[7] == 10 && table[1] == second);

  struct Block { int *cells, step; } fixed[3], *blocks = malloc(3 * sizeof *blocks);
  fixed[k] = blocks[k] = (struct Block){second, 100};
#pragma acc parallel loop copyin(fixed[k].step) copy(fixed[k].cells[0:N])
  for (int i = 0; i < N; i++) fixed[k].cells[i] += fixed[k].step;
#pragma acc parallel loop copy(blocks[k].cells[0:N])
  for (int i = 0; i < N; i++) blocks[k].cells[i] += blocks[k].step;
#pragma acc enter data copyin(blocks[k], blocks[k].cells[0:N])
#pragma acc parallel loop
  for (int i = 0; i < N; i++) blocks[k].cells[i] += blocks[k].step;
#pragma acc exit data copyout(blocks[k].cells[0:N]) delete(blocks[k])
  EXPECT(second[7] == 310);
  return 0;
}
