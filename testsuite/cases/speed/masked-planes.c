// case: a test between the loops of a nest moves inwards, and skipped planes add nothing to a reduction
// devices: emulated nvidia
// flags: -Minfo=accel
// compiler: {@planes}, Condition moved into the inner loops
// compiler: {@sum}, Condition moved into the inner loops
// compiler: {@blocks}, Condition moved into the inner loops
#include <assert.h>
#include <stdlib.h>

static void smooth(int n, const int *restrict active, const int *restrict a, int *restrict b) {
#pragma acc parallel loop gang copyin(active[0:n], a[0:n*n*n]) copy(b[0:n*n*n])
  for (int k = 1; k < n - 1; k++) /*@planes*/
    if (active[k]) {
#pragma acc loop worker
      for (int j = 1; j < n - 1; j++)
#pragma acc loop vector
        for (int i = 1; i < n - 1; i++) {
          int p = (k * n + j) * n + i;
          b[p] = a[p - 1] + a[p + n] + a[p - n] + a[p + n * n];
        }
    }
}

static long total(int n, const int *active, const int *a) {
  long sum = 7;
#pragma acc parallel loop reduction(+:sum) copyin(active[0:n], a[0:n*n*n])
  for (int k = 0; k < n; k++) { /*@sum*/
    if (!active[k]) continue;
#pragma acc loop collapse(2) reduction(+:sum)
    for (int j = 0; j < n; j++)
      for (int i = 0; i < n; i++) sum += a[(k * n + j) * n + i];
  }
  return sum;
}

static void add_rows(int n, const int *restrict active, const double (*restrict a)[5][5], double (*restrict y)[5]) {
#pragma acc parallel loop copyin(active[0:n], a[0:n]) copy(y[0:n])
  for (int c = 0; c < n; c++) /*@blocks*/
    if (active[c]) {
#pragma acc loop
      for (int i = 0; i < 5; i++) {
        double sum = 0;
        for (int j = 0; j < 5; j++) sum += a[c][i][j];
        y[c][i] = sum;
      }
    }
}

int main(void) {
  for (int n = 1; n < 80; n += 37) {
    int cells = n * n * n, *a = malloc(cells * sizeof *a), *b = calloc(cells, sizeof *b), active[80];
    double blocks[80][5][5], y[80][5] = {{0}};
    long sum = 7;
    for (int k = 0; k < n; k++) active[k] = k % 3;
    for (int p = 0; p < cells; p++) a[p] = p % 13, sum += active[p / (n * n)] ? a[p] : 0;
    for (int p = 0; p < 25 * n; p++) blocks[p / 25][p / 5 % 5][p % 5] = p / 5;

    smooth(n, active, a, b);
    for (int p = 0; p < cells; p++) {
      int k = p / (n * n), j = p / n % n, i = p % n;
      int is_set = active[k] && k < n - 1 && j > 0 && j < n - 1 && i > 0 && i < n - 1;
      assert(b[p] == (is_set ? a[p - 1] + a[p + n] + a[p - n] + a[p + n * n] : 0));
    }
    assert(total(n, active, a) == sum);
    add_rows(n, active, blocks, y);
    for (int p = 0; p < 5 * n; p++) assert(y[p / 5][p % 5] == (active[p / 5] ? 5 * p : 0));
    free(a), free(b);
  }
}
