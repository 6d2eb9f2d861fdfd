// case: a product in one flat loop is split into rows and columns, and keeps its iterations for any bound and divisor
// devices: emulated nvidia
// flags: -Minfo=accel
// compiler: {@signed}, Flat loop split into rows and columns
// compiler: {@unsigned}, Flat loop split into rows and columns
// compiler: {@inferred}, Flat loop split into rows and columns
// compiler: CUDA shared memory used for b
// compiler: when the loop at line {@signed} has at most 12 iterations
#include <assert.h>
#include <limits.h>
#include <stdlib.h>

enum { SIDE = 150, DEPTH = 40, CELLS = SIDE * SIDE };
// A negative divisor gives negative rows, so row 0 lies in the middle.
static int left[2 * SIDE][DEPTH], right[DEPTH][SIDE];

static void with_signs(int total, int n, const int (*restrict a)[DEPTH], const int (*restrict b)[SIDE], int *restrict c) {
#pragma acc parallel loop copyin(a[-SIDE:2*SIDE], b[0:DEPTH]) copy(c[0:CELLS])
  for (int x = 0; x < total; x++) { /*@signed*/
    int i = x / n, j = x - i * n, sum = 0;
    for (int k = 0; k < DEPTH; k++) sum += a[i][k] * b[k][j];
    c[x] += sum + i - j;
  }
}

static void without_signs(size_t total, size_t n, const int (*a)[DEPTH], const int (*b)[SIDE], int *c) {
#pragma acc kernels copyin(a[0:SIDE], b[0:DEPTH]) copy(c[0:CELLS])
  for (size_t x = 0; x < total; x++) { /*@unsigned*/
    int sum = 0;
    for (int k = 0; k < DEPTH; k++) sum += a[x / n][k] * b[k][x % n];
    c[x] += sum + (int)(x / n) - (int)(x % n);
  }
}

// Only the results are present, and not the rest of their last row.
static void with_no_clause(int total, int n, const int (*a)[DEPTH], const int (*b)[SIDE], int *c) {
#pragma acc data copy(c[0:total > 0 ? total : 0]) copyin(a[-SIDE:2*SIDE], b[0:DEPTH])
#pragma acc parallel loop
  for (int x = 0; x < total; x++) { /*@inferred*/
    int i = x / n, j = x % n, sum = 0;
    for (int k = 0; k < DEPTH; k++) sum += a[i][k] * b[k][j];
    c[x] += sum + i - j;
  }
}

static void check(int total, int n) {
  static int c[CELLS];
  int runs = 2;
  for (int x = 0; x < CELLS; x++) c[x] = 0;
  with_signs(total, n, left + SIDE, right, c);
  with_no_clause(total, n, left + SIDE, right, c);
  if (total >= 0 && n >= 0) without_signs(total, n, left + SIDE, right, c), runs++;
  for (int x = 0; x < CELLS; x++) {
    int sum = x < total ? x / n - x % n : 0;
    for (int k = 0; k < DEPTH && x < total; k++) sum += left[SIDE + x / n][k] * right[k][x % n];
    assert(c[x] == runs * sum);
  }
}

int main(void) {
  for (int k = 0; k < DEPTH; k++) {
    for (int i = 0; i < 2 * SIDE; i++) left[i][k] = (i * 7 + k) % 11;
    for (int j = 0; j < SIDE; j++) right[k][j] = (j * 3 + k * k) % 13;
  }
  int sizes[][2] = {{CELLS, SIDE}, {CELLS - 77, SIDE}, {9001, 67}, {9001, -67}, {SIDE, 1},     {SIDE, -1},    {301, 3},
                    {100, 100},    {100, 101},         {1, 5},     {0, 0},      {-5, 7},       {INT_MIN, -1}, {100, INT_MAX},
                    {100, INT_MIN}};
  for (size_t at = 0; at < sizeof sizes / sizeof *sizes; at++) check(sizes[at][0], sizes[at][1]);
}
