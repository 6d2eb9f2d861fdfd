void applies_to_a_product(int n, const float *restrict a, const float *restrict b, float *restrict c) {
#pragma acc parallel loop present(a, b, c)
    for (int x = 0; x < n * n; x++) {
        int i = x / n, j = x % n;
        float sum = 0;
        for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
        c[i * n + j] = sum;
    }
}

void applies_to_a_remainder_by_subtraction(long total, int n, int depth, const double *a, const double *b, double *c) {
#pragma acc parallel loop gang vector present(a, b, c)
    for (long x = 0; x < total; x++) {
        long i = x / n, j = x - i * n;
        double sum = 0;
#pragma acc loop seq
        for (int k = 0; k < depth; k++) sum += a[i * depth + k] * b[k * n + j];
        c[x] = sum;
    }
}

void applies_to_an_unsigned_index_in_kernels(unsigned long n, const float *a, const float *b, float *c) {
#pragma acc kernels present(a, b, c)
    for (unsigned long x = 0; x < n * n; x++)
        for (unsigned long k = 0; k < n; k++) c[x] += a[x / n * n + k] * b[k * n + x % n];
}

void applies_to_constant_sizes(const float (*restrict points)[64], float (*restrict distance)[1000]) {
#pragma acc parallel loop num_gangs(56) present(points, distance)
    for (int pair = 0; pair < 1000 * 1000; pair++) {
        float sum = 0;
        for (int k = 0; k < 64; k++) {
            float step = points[pair / 1000][k] - points[pair % 1000][k];
            sum += step * step;
        }
        distance[pair / 1000][pair % 1000] = sum;
    }
}

void refuses_a_divisor_that_moves(int n, const float *restrict a, const float *restrict b, float *restrict c) {
#pragma acc parallel loop present(a, b, c)
    for (int x = 0; x < n * n; x++) {
        int width = n + (x & 1), i = x / width, j = x % width;
        float sum = 0;
        for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
        c[x] = sum;
    }
}

void refuses_a_divisor_that_may_not_be_read(int total, const int *n, const float *a, const float *b, float *restrict c) {
#pragma acc parallel loop present(n, a, b, c)
    for (int x = 0; x < total; x++) {
        int width = *n, i = x / width, j = x % width;
        float sum = 0;
        for (int k = 0; k < 64; k++) sum += a[i * 64 + k] * b[j * 64 + k];
        c[x] = sum;
    }
}

void refuses_a_start_below_zero(int n, const float *restrict a, const float *restrict b, float *restrict c) {
#pragma acc parallel loop present(a, b, c)
    for (int x = -n; x < n * n; x++) {
        float sum = 0;
        for (int k = 0; k < n; k++) sum += a[x / n * n + k] * b[k * n + x % n];
        c[x] = sum;
    }
}

void refuses_rows_that_share_nothing(int n, const float *restrict a, const float *restrict b, float *restrict c) {
#pragma acc parallel loop present(a, b, c)
    for (int x = 0; x < n * n; x++) {
        float sum = 0;
        for (int k = 0; k < n; k++) sum += a[x * n + k] * b[k * n + x % n];
        c[x] = sum + x / n;
    }
}

void refuses_short_rows(int n, const float *restrict a, const float *restrict b, float *restrict c) {
#pragma acc parallel loop present(a, b, c)
    for (int x = 0; x < n * 4; x++) {
        float sum = 0;
        for (int k = 0; k < 64; k++) sum += a[x / 4 * 64 + k] * b[k * 4 + x % 4];
        c[x] = sum;
    }
}

void refuses_a_sum_that_has_the_lanes(int n, const float *restrict a, const float *restrict b, float *restrict c) {
#pragma acc parallel loop gang present(a, b, c)
    for (int x = 0; x < n * n; x++) {
        float sum = 0;
#pragma acc loop vector reduction(+:sum)
        for (int k = 0; k < n; k++) sum += a[x / n * n + k] * b[x % n * n + k];
        c[x] = sum;
    }
}
