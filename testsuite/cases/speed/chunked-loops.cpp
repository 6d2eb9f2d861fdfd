// case: a chunk's end is the lesser of two bounds, and still gives exact sections and an inner loop that runs in parallel
// devices: emulated nvidia
// flags: -Minfo=accel
// compiler: #pragma acc loop vector
#include <algorithm>
#include <cassert>
#include <cstdint>
#include <sys/mman.h>

// The array ends where an unreadable page starts.
static int *fenced(size_t count) {
  size_t bytes = (count * sizeof(int) + 4095) / 4096 * 4096;
  char *block = (char *)mmap(nullptr, bytes + 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(block + bytes, 4096, PROT_NONE);
  return (int *)(block + bytes) - count;
}

static void by_ternary(int n, const int *from, int *to) {
#pragma acc parallel loop
  for (int first = 0; first < n; first += 512) {
    int end = first + 512 < n ? first + 512 : n;
    for (int i = first; i < end; i++) to[i] += from[i];
  }
}

static void by_min(size_t n, size_t limit, const int *from, int *to) {
#pragma acc parallel loop
  for (size_t first = 0; first < n; first += 100)
    for (size_t i = first; i < std::min(first + 100, limit); i++) to[i] += from[i];
}

int main() {
  for (int n : {100, 1000, 5300}) {
    int *from = fenced(n), *to = fenced(n);
    for (int i = 0; i < n; i++) from[i] = i;
    by_ternary(n, from, to);
    by_ternary(n - 1, from + 1, to + 1);
    by_min(n, n - 7, from, to);
    by_min(n, SIZE_MAX, from, to);
    for (int i = 0; i < n; i++) assert(to[i] == (i < n - 7 ? 4 : 3) * i);
  }
}
