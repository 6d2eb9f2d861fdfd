// case: a variable that a loop declares, and only some paths assign, carries nothing to the next iteration
// devices: emulated nvidia
// flags: -Minfo=accel
// compiler: {@helper}, Loop is parallelizable
// compiler: {@nearest}, Loop is parallelizable
// compiler: {@member}, Loop is parallelizable
// compiler: {@choice}, Loop is parallelizable
// compiler: Ignoring the given number of gangs
#include <assert.h>

enum { N = 3000, LIMITS = 8 };
static int found[N], nearest[N], member[N], chosen[N], sized[N];

static int find(int x) {
  const int limits[LIMITS] = {1, 2, 4, 8, 16, 32, 64, 128};
  for (int k = 0; k < LIMITS; k++) {
    int limit = 10 * limits[k];
    if (x < limit) return k;
  }
  return LIMITS;
}

int main(void) {
#pragma acc kernels
  {
    for (int i = 0; i < N; i++) found[i] = find(i); /*@helper*/
    for (int i = 0; i < N; i++) { /*@nearest*/
      int at, best = N * N;
      for (int k = 0; k < 50; k++)
        if ((k - i % 50) * (k - i % 50) < best) best = (k - i % 50) * (k - i % 50), at = k;
      nearest[i] = at;
    }
    for (int i = 0; i < N - 1; i++) { /*@member*/
      struct { int at, best; } hit;
      hit.best = -1;
      for (int k = 0; k < 20; k++)
        if ((i + k) % 20 > hit.best) hit.best = (i + k) % 20, hit.at = k;
      member[i] = hit.at;
    }
    for (int i = 1; i < N; i++) { /*@choice*/
      int value;
      switch (i % 2) {
      case 0: value = i / 2; break;
      case 1: value = 3 * i + 1; break;
      }
      chosen[i] = value;
    }
  }
#pragma acc parallel loop num_gangs(3)
  for (int i = 0; i < N; i++) sized[i] = find(i);

  for (int i = 1; i < N - 1; i++) {
    assert(found[i] == find(i) && sized[i] == find(i) && nearest[i] == i % 50 && member[i] == 19 - i % 20);
    assert(chosen[i] == (i % 2 ? 3 * i + 1 : i / 2));
  }
}
