// What a present-table lookup costs among a thousand entries and among a million. The goal is at most ten times as much.
//
//     accc -acc=emulated -O2 present-table.c && ./a.out
//
// The lookups go at random to a thousand entries, spread evenly over the table; to all of them in order, as a deep copy's
// do; or to all at random, which leaves the large table no help from the caches. Each address depends on the last result,
// so that misses do not overlap. The last row is the least that any table could add for its size: one load from an array
// of 16 bytes for each entry. The time is the thread's own, and the best of 9 rounds.
#include <openacc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { FEW = 1000, MANY = 1000000, BYTES = 64, LOOKUPS = 200000, ROUNDS = 9, ROWS = 7 };
enum Pattern { SOME, IN_ORDER, AT_RANDOM, PLAIN_ARRAY };

static char *host, *device, *plain[MANY][2];

static double nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1e9 + now.tv_nsec;
}

static double lookup(uint64_t mapped, enum Pattern pattern, int offset) {
  double best = 1e30;
  uint64_t used = pattern == SOME ? FEW : mapped, step = mapped / used, state = 1, entry = 0;
  for (int round = 0; round < ROUNDS; ++round) {
    double start = nanoseconds();
    for (int i = 0; i < LOOKUPS; ++i) {
      char *found = pattern == PLAIN_ARRAY ? plain[entry][0] : acc_deviceptr(host + entry * BYTES + offset);
      if (!found) abort();
      state = state * 6364136223846793005u + 1 + 2 * (found - device);
      uint64_t next = (uint64_t)(found - device) / BYTES + 1;
      entry = pattern != IN_ORDER ? ((state >> 32) * used >> 32) * step : next < mapped ? next : 0;
    }
    double each = (nanoseconds() - start) / LOOKUPS;
    if (each < best) best = each;
  }
  return best;
}

int main(void) {
  host = malloc((size_t)MANY * BYTES), device = acc_malloc((size_t)MANY * BYTES);
  double times[ROWS][2];
  size_t mapped = 0;
  for (int large = 0; large < 2; ++large) {
    for (; mapped < (large ? MANY : FEW); ++mapped) {
      plain[mapped][0] = device + mapped * BYTES;
      acc_map_data(host + mapped * BYTES, plain[mapped][0], BYTES);
    }
    for (int row = 0; row < ROWS; ++row) times[row][large] = lookup(mapped, row / 2, row % 2 * BYTES / 2);
  }
  const char *patterns[] = {"1,000 in use", "all in order", "all at random", "a plain array"};
  printf("%-24s %10s %10s %6s\n", "lookup, in ns", "1,000", "1,000,000", "ratio");
  for (int row = 0; row < ROWS; ++row)
    printf("%-14s %-9s %10.1f %10.1f %6.1f\n", patterns[row / 2], row % 2 ? "inside" : "by start", times[row][0],
           times[row][1], times[row][1] / times[row][0]);
  return 0;
}
