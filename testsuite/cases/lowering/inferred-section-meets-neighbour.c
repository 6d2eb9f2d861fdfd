// case: a pointer with no clause finds its own array, also where its subscripts seem to reach the arrays beside it
enum { N = 500 };
static struct { int before[N], own[N], after[N]; } arrays;
int main(void) {
  int *before = arrays.before, *own = arrays.own, *after = arrays.after, steps[N], out[N];
  for (int i = 0; i < N; i++) own[i] = i, steps[i] = i > 0 && i < N - 1;
#pragma acc enter data copyin(before[0:N], own[0:N], after[0:N])
#pragma acc parallel loop copyin(steps) copyout(out)
  for (int i = 0; i < N; i++) out[i] = steps[i] ? own[i - 1] + own[i + 1] : 2 * i;
#pragma acc exit data delete(before[0:N], own[0:N], after[0:N])
  for (int i = 0; i < N; i++)
    if (out[i] != 2 * i) return 1;
  return 0;
}
