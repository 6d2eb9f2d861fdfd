// case: C++ may call printf before <cstdio> is included, as the atomics in Kokkos do
// stdout: 8 bytes
// stdout: done
#include <openacc.h>
template <class T> void report(T) {
  if (sizeof(T) == 8) printf("8 bytes\n");
}
#include <cstdio>
int main() {
#pragma acc serial
  report(1.0);
  std::printf("done\n");
}
