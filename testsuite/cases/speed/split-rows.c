// case: several gangs share each of a few long rows or columns, on any queue, and also if the host's counts are stale
// devices: emulated nvidia
// flags: -Minfo=accel
// compiler: Several gangs share the inner loop of each iteration
// unchecked: it leaves a count stale on purpose
#include <assert.h>
#include <stdlib.h>

enum { LENGTH = 20011, MOST = 11 };

static int value(int row, int at) { return (row * 7 + at * 3) % 13 - (at == 9000 + row ? -90 : 5); }

static void check(const long *sums, const int *largest, int rows, int times) {
  for (int row = 0; row < MOST; row++) {
    long sum = 0;
    for (int at = 0; at < LENGTH; at++) sum += value(row, at);
    assert(sums[row] == (row < rows ? times * sum : 0));
    assert(largest[row] == (row < rows ? value(row, 9000 + row) : 0));
  }
}

struct shape { int rows, length; };

static void add_rows(const struct shape *shape, const int *a, long *sums, int *largest, int queue) {
#pragma acc parallel loop gang present(shape[0:1], a, sums, largest) async(queue)
  for (int row = 0; row < shape->rows; row++) {
    long sum = sums[row];
    int most = -99;
#pragma acc loop vector reduction(+:sum) reduction(max:most)
    for (int at = 0; at < shape->length; at++) {
      sum += a[row * LENGTH + at];
      most = a[row * LENGTH + at] > most ? a[row * LENGTH + at] : most;
    }
    sums[row] = sum;
    largest[row] = most;
  }
}

static void rows(int count, int count_on_host) {
  int *a = malloc(MOST * LENGTH * sizeof *a), largest[2][MOST] = {0};
  long sums[2][MOST] = {0};
  for (int at = 0; at < MOST * LENGTH; at++) a[at] = value(at / LENGTH, at % LENGTH);
  struct shape shape = {count, LENGTH};
#pragma acc data copyin(shape, a[0:MOST * LENGTH]) copy(sums, largest)
  {
    shape.rows = count_on_host;
    for (int turn = 0; turn < 6; turn++) add_rows(&shape, a, sums[turn % 2], largest[turn % 2], turn % 2);
#pragma acc wait
  }
  for (int queue = 0; queue < 2; queue++) check(sums[queue], largest[queue], count, 3);
}

static void columns(int count, int length) {
  int *a = malloc(count * length * sizeof *a), largest[MOST] = {0};
  long sums[MOST] = {0};
  for (int at = 0; at < count * length; at++) a[at] = value(at % count, at / count);
#pragma acc kernels copyin(a[0:count * length]) copy(sums, largest)
  for (int column = 0; column < count; column++) {
    long sum = 0;
    int most = -99;
    for (int at = 0; at < length; at++) {
      sum += a[at * count + column];
      if (a[at * count + column] > most) most = a[at * count + column];
    }
    sums[column] += sum;
    largest[column] = most;
  }
  check(sums, largest, count, 1);
}

// The lengths are known only on the device, and one patch is skipped.
static void patches(void) {
  const int start[] = {0, 3, 3, 9000, 9001, LENGTH};
  static float a[LENGTH];
#pragma acc parallel loop gang copyin(start) copy(a)
  for (int patch = 0; patch < 5; patch++) {
    if (start[patch] == 9000) continue;
#pragma acc loop vector
    for (int at = start[patch]; at < start[patch + 1]; at++) a[at] += patch + 1;
  }
  for (int at = 0; at < LENGTH; at++) assert(a[at] == (at < 3 ? 1 : at < 9000 ? 3 : at == 9000 ? 0 : 5));
}

int main(void) {
  patches();
  rows(1, 1);
  rows(3, 3);
  rows(MOST, 2);
  rows(2, 3);
  for (int count = 1; count <= MOST; count += 5) columns(count, LENGTH);
  return 0;
}
