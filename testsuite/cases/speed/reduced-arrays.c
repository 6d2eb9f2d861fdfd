// case: a reduction into elements that the data choose is right in each of its homes, also for a section that starts late
#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum { N = 30011 };

static int key(int i, int count) { return 2 + i * 7919L % 10007 % count; }

static void counters(int count) {
  int *bins = calloc(count + 2, sizeof *bins);
  bins[1] = bins[2] = 5;
#pragma acc parallel loop reduction(+:bins[2:count])
  for (int i = 0; i < N; i++) bins[key(i, count)] += 3;
#pragma acc parallel loop gang reduction(+:bins[2:count])
  for (int round = 0; round < 2; round++)
#pragma acc loop vector reduction(+:bins[2:count])
    for (int i = 0; i < N; i++) bins[key(i, count)]--;
  for (int i = 0; i < N; i++) bins[key(i, count)]--;
  for (int at = 0; at < count + 2; at++) assert(bins[at] == (at == 1 || at == 2 ? 5 : 0));
}

static void reals(int count) {
  double sums[18] = {0}, expected[18] = {0};
#pragma acc parallel loop reduction(+:sums[2:16])
  for (int i = 0; i < N; i++) sums[key(i, 16)] += 0.5 * (i % 5);
#pragma acc kernels loop independent reduction(+:sums[2:count])
  for (int i = 0; i < N; i++) sums[key(i, count)] += 1;
  for (int i = 0; i < N; i++) {
    expected[key(i, 16)] += 0.5 * (i % 5);
    expected[key(i, count)] += 1;
  }
  assert(memcmp(sums, expected, sizeof sums) == 0);
}

// A gang collects these atomics in shared memory, though its lanes are on an inner loop.
static void pairs(int n) {
  int bins[40] = {0};
#pragma acc parallel loop gang copy(bins)
  for (int i = 0; i < n; i++)
#pragma acc loop vector
    for (int j = i + 1; j < n; j++) {
#pragma acc atomic
      bins[key(i + j, 38)]++;
    }
  for (int i = 0; i < n; i++)
    for (int j = i + 1; j < n; j++) bins[key(i + j, 38)]--;
  for (int at = 0; at < 40; at++) assert(bins[at] == 0);
}

int main(void) {
  counters(1);
  counters(300);
  counters(4096);
  counters(4097);
  reals(7);
  pairs(300);
  return 0;
}
