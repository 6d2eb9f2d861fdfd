void applies_to_masked_planes(int n, const int *active, const float *a, float *b) {
#pragma acc parallel loop gang present(active, a, b)
    for (int k = 0; k < n; k++)
        if (active[k]) {
#pragma acc loop worker
            for (int j = 0; j < n; j++)
#pragma acc loop vector
                for (int i = 0; i < n; i++) b[(k * n + j) * n + i] = a[(k * n + j) * n + i];
        }
}

void applies_to_a_skipped_plane_in_kernels(int n, int wall, float (*restrict b)[100][100]) {
#pragma acc kernels present(b)
    for (int k = 0; k < n; k++) {
        if (k == wall) continue;
        for (int j = 0; j < 100; j++)
            for (int i = 0; i < 100; i++) b[k][j][i] += 1;
    }
}

void applies_to_a_reduction(int n, const int *active, const float *a, float *total) {
    float sum = 0;
#pragma acc parallel loop reduction(+:sum) present(active, a)
    for (int k = 0; k < n; k++)
        if (active[k]) {
#pragma acc loop collapse(2) reduction(+:sum)
            for (int j = 0; j < n; j++)
                for (int i = 0; i < n; i++) sum += a[(k * n + j) * n + i];
        }
    *total = sum;
}

void applies_to_small_blocks(int n, const char *active, const double (*restrict a)[5][5], double (*restrict y)[5]) {
#pragma acc parallel loop present(active, a, y)
    for (int c = 0; c < n; c++)
        if (active[c]) {
#pragma acc loop
            for (int i = 0; i < 5; i++) {
                double sum = 0;
                for (int j = 0; j < 5; j++) sum += a[c][i][j];
                y[c][i] = sum;
            }
        }
}

void applies_to_lines_that_are_swept(unsigned long n, const int *active, float *a) {
#pragma acc parallel loop present(active, a)
    for (unsigned long j = 0; j < n; j++)
        if (active[j]) {
#pragma acc loop
            for (unsigned long i = 0; i < n; i++)
                for (unsigned long k = 1; k < n; k++) a[(k * n + j) * n + i] += a[((k - 1) * n + j) * n + i];
        }
}

void refuses_plain_rows(int n, const int *active, float *b) {
#pragma acc parallel loop present(active, b)
    for (int j = 0; j < n; j++)
        if (active[j]) {
#pragma acc loop
            for (int i = 0; i < n; i++) b[j * n + i] = 1;
        }
}

void refuses_a_read_that_the_guard_protects(int n, const int *from, const float *weight, float *b) {
#pragma acc parallel loop present(from, weight, b)
    for (int k = 0; k < n; k++)
        if (from[k] >= 0) {
            float w = weight[from[k]];
#pragma acc loop collapse(2)
            for (int j = 0; j < n; j++)
                for (int i = 0; i < n; i++) b[(k * n + j) * n + i] = w;
        }
}

void refuses_a_division_that_the_guard_protects(int n, float *b) {
#pragma acc parallel loop present(b)
    for (int k = 0; k < n; k++)
        if (k != 3) {
            int w = n / (k - 3);
#pragma acc loop collapse(2)
            for (int j = 0; j < n; j++)
                for (int i = 0; i < n; i++) b[(k * n + j) * n + i] = w;
        }
}

void refuses_a_bound_that_may_wrap(int n, unsigned long m, const int *active, float *b) {
#pragma acc parallel loop present(active, b)
    for (int k = 0; k < n; k++)
        if (active[k]) {
#pragma acc loop collapse(2)
            for (int j = 0; j < n; j++)
                for (unsigned long i = 0; i < m - 1; i++) b[(k * n + j) * m + i] = 1;
        }
}

void refuses_a_guard_that_the_work_changes(int n, float *b) {
#pragma acc parallel loop present(b)
    for (int k = 0; k < n; k++)
        if (b[k * n * n] == 0) {
#pragma acc loop collapse(2)
            for (int j = 0; j < n; j++)
                for (int i = 0; i < n; i++) b[(k * n + j) * n + i] = 1;
        }
}

void refuses_a_guard_of_the_whole_nest(int n, int is_used, float *b) {
#pragma acc parallel loop present(b)
    for (int k = 0; k < n; k++)
        if (is_used) {
#pragma acc loop collapse(2)
            for (int j = 0; j < n; j++)
                for (int i = 0; i < n; i++) b[(k * n + j) * n + i] = 1;
        }
}

void refuses_other_work_under_the_guard(int n, const int *active, int *restrict done, float *b) {
#pragma acc parallel loop present(active, done, b)
    for (int k = 0; k < n; k++)
        if (active[k]) {
#pragma acc loop collapse(2)
            for (int j = 0; j < n; j++)
                for (int i = 0; i < n; i++) b[(k * n + j) * n + i] = 1;
            done[k] = 1;
        }
}
