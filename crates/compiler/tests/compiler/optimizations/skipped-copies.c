// host: @accc_overwrites

void applies_to_what_is_overwritten(double *a, int rows, int columns) {
#pragma acc parallel loop copy(a[0:rows * columns])
  for (int j = 0; j < rows; j++)
    for (int i = 0; i < columns; i++) a[j * columns + i] = i;
}

void applies_to_what_is_only_read(double *a, double *b, int n) {
#pragma acc parallel loop copy(a[0:n], b[0:n])
  for (int i = 0; i < n; i++) a[i] += b[i];
}

void refuses_gaps(double *a, int n) {
#pragma acc parallel loop copy(a[0:2 * n])
  for (int i = 0; i < n; i++) a[2 * i] = i;
}

void refuses_gaps_between_rows(double *a, int n) {
#pragma acc parallel loop copy(a[0:n * n])
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n - 1; i++) a[j * n + i] = i;
}

void refuses_a_triangle(double *a, int n) {
#pragma acc parallel loop copy(a[0:n * n])
  for (int j = 0; j < n; j++)
    for (int i = 0; i < j; i++) a[j * n + i] = i;
}

void refuses_a_condition(double *a, int n) {
#pragma acc parallel loop copy(a[0:n])
  for (int i = 0; i < n; i++)
    if (i % 3) a[i] = i;
}

void refuses_a_read(double *a, int n) {
#pragma acc parallel loop copy(a[0:n])
  for (int i = 0; i < n; i++) a[i] *= 2;
}

void refuses_the_target_of_a_reduction(int *bins, int n) {
#pragma acc parallel loop reduction(+:bins[0:n])
  for (int i = 0; i < 5 * n; i++) bins[i % n]++;
}
