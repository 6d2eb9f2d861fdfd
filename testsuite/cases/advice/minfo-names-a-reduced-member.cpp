// case: -Minfo names the member that a loop reduces, and not its object
// flags: -Minfo=accel
// devices: emulated nvidia
// compiler: reduction(+:sum)
// stdout: 4950
#include <cstdio>
struct Tally {
  int count, sum;
  void add_up() {
#pragma acc parallel loop
    for (int i = 0; i < count; i++) sum += i;
  }
};
int main() {
  Tally tally{100, 0};
  tally.add_up();
  std::printf("%d\n", tally.sum);
}
