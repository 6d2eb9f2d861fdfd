// case: a loop stays parallel when a call that is not inlined reads its index by reference, but not if the call changes it
// compiler: index-by-reference.cpp:{@changed}
// compiler-not: index-by-reference.cpp:{@read}
// stdout: 499500 250
#include <cstdio>
// Recursion keeps these two from being inlined.
static long read(const int &i, int depth) { return depth ? read(i, depth - 1) : i; }
static void skip(int &i, int steps) {
  if (steps) skip(++i, steps - 1);
}
int main() {
  long sum = 0, visits = 0;
#pragma acc parallel loop reduction(+ : sum)
  for (int i = 0; i < 1000; i++) sum += read(i, i % 3); /*@read*/
#pragma acc parallel loop reduction(+ : visits)
  for (int i = 0; i < 1000; i++) visits++, skip(i, 3); /*@changed*/
  std::printf("%ld %ld\n", sum, visits);
}
