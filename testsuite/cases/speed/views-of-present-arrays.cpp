// case: small objects that point to present arrays reach each region with their values of that moment, and come back whole
#include <cassert>

struct View {
  int scale;
  double *data;
  int shift;
  double &operator[](int i) const { return data[i + shift]; }
};

struct Pair {
  View from, to;
  int last;
};

enum { N = 500 };
static double a[N + 1], b[N + 1];

int main() {
  for (int i = 0; i <= N; i++) a[i] = i;
#pragma acc data copy(a, b)
  for (int step = 0; step < 4; step++) {
    View in{step + 1, a, step % 2}, out{1, b, 0};
#pragma acc kernels
    for (int i = 0; i < N; i++) out[i] += in.scale * in[i];

    Pair pair{out, {2, b, 0}, -1};
#pragma acc parallel loop copy(pair) present(pair.from.data[0:N], pair.to.data[0:N])
    for (int i = 0; i < N; i++) {
      pair.to[i] = pair.from[i] + pair.to.scale;
      if (i == N - 1) pair.last = step;
    }
    assert(pair.last == step && pair.from.data == b && pair.to.data == b);

    auto lower = [data = out.data, by = pair.to.scale](int i) { data[i] -= by; };
#pragma acc parallel loop
    for (int i = 0; i < N; i++) lower(i);
  }
  for (int i = 0; i < N; i++) assert(b[i] == 10 * i + 6);

  // The launch's check must see that these two overlap.
  View first{1, a, 0}, second{1, a, 1};
#pragma acc data copy(a)
#pragma acc kernels
  for (int i = 0; i < N; i++) second[i] = first[i] + 2;
  for (int i = 0; i <= N; i++) assert(a[i] == 2 * i);
}
