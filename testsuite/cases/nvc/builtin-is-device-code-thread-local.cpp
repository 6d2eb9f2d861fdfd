// case: only the host's branch of __builtin_is_device_code() reads a thread-local variable, as in the views of Kokkos
// devices: emulated nvidia
// stdout: 0 on the device, 7 on the host
#include <cstdio>
thread_local int tracking = 7;
static int tracked() {
  if (!__builtin_is_device_code()) return tracking;
  return 0;
}
int main() {
  int sum = 0;
#pragma acc parallel loop reduction(+ : sum)
  for (int i = 0; i < 100; i++) sum += tracked();
  std::printf("%d on the device, %d on the host\n", sum, tracked());
}
