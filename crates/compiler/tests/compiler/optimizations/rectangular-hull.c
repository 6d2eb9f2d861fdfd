// ptx: ld.shared

void applies_to_a_lower_triangle(int n, const float *restrict a, float *restrict c) {
#pragma acc parallel loop
    for (int i = 0; i < n; i++)
#pragma acc loop
        for (int j = 0; j <= i; j++) {
            float s = 0;
            for (int k = 0; k < n; k++) s += a[i * n + k] * a[j * n + k];
            c[i * n + j] = s;
        }
}

void applies_to_a_strict_upper_triangle(int n, const float *restrict a, float *restrict c) {
#pragma acc kernels
    for (int i = 0; i < n; i++)
        for (int j = i + 1; j < n; j++) {
            float s = 0;
            for (int k = 0; k < n; k++) s += a[i * n + k] * a[j * n + k];
            c[i * n + j] = s;
        }
}

void applies_to_unsigned_indices(int n, const float *restrict a, float *restrict c) {
#pragma acc parallel loop present(a, c)
    for (unsigned long i = 0; i < n; i++)
#pragma acc loop
        for (unsigned long j = 0; j < i; j++) {
            float s = 0;
            for (int k = 0; k < n; k++) s += a[i * n + k] * a[j * n + k];
            c[i * n + j] = s;
        }
}

void refuses_a_band(int n, const float *restrict a, float *restrict c) {
#pragma acc parallel loop present(a, c)
    for (int i = 0; i < n; i++)
#pragma acc loop
        for (int j = i; j < i + n / 8; j++) {
            float s = 0;
            for (int k = 0; k < n; k++) s += a[i * n + k] * a[j * n + k];
            c[i * n + j] = s;
        }
}

void refuses_a_bound_that_wraps_around(int n, const float *restrict a, float *restrict c) {
#pragma acc parallel loop present(a, c)
    for (unsigned i = 0; i < n; i++)
#pragma acc loop
        for (unsigned j = 0; j < i - 1; j++) {
            float s = 0;
            for (int k = 0; k < n; k++) s += a[i * n + k] * a[j * n + k];
            c[i * n + j] = s;
        }
}

void refuses_rows_that_depend_on_each_other(int n, const float *restrict a, float *restrict c) {
#pragma acc kernels present(a, c)
    for (int i = 0; i < n; i++)
        for (int j = 0; j < i; j++) {
            float s = 0;
            for (int k = 0; k < n; k++) s += a[i * n + k] * a[j * n + k];
            c[i * n + j] = s + c[(i - 1) * n + j];
        }
}

void refuses_a_triangle_that_holds_no_product(int n, const float *restrict a, float *restrict c) {
#pragma acc parallel loop
    for (int i = 0; i < n; i++)
#pragma acc loop
        for (int j = 0; j <= i; j++) c[i * n + j] = a[j * n + i];
}
