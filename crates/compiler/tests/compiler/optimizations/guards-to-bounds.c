// ptx: min.s32

void applies_to_a_boundary_test(int n, const double *restrict in, double *restrict out) {
#pragma acc parallel loop collapse(2)
    for (int j = 0; j < n; j++)
        for (int i = 0; i < n; i++) {
            if (j == 0 || i == 0 || j == n - 1 || i == n - 1) continue;
            out[j * n + i] = in[j * n + i - 1] + in[j * n + i + n];
        }
}

void applies_to_a_padded_product(int n, int size, const float *restrict a, float *restrict c) {
#pragma acc parallel loop collapse(2) present(a, c)
    for (int i = 0; i < size; i++)
        for (int j = 0; j < size; j++)
            if (i < n && j < n) {
                float sum = 0;
                for (int k = 0; k < n; k++) sum += a[i * n + k] * a[k * n + j];
                c[i * n + j] = sum;
            }
}

void applies_around_an_inner_loop(long n, double *restrict a) {
#pragma acc kernels
    for (long i = 0; i < n; i++) {
        if (i > 1)
            for (long j = 0; j < n; j++) a[i * n + j] = 1;
    }
}

void refuses_a_test_of_data(int n, double *a) {
#pragma acc parallel loop
    for (int i = 0; i < n; i++)
        if (a[i] < 0) a[i] = 0;
}

void refuses_an_else(int n, double *a, double *b) {
#pragma acc parallel loop
    for (int i = 0; i < n; i++) {
        if (i > 0) a[i] = 0;
        else b[i] = 1;
    }
}

void refuses_a_hole_in_the_range(int n, double *a) {
#pragma acc parallel loop
    for (int i = 0; i < n; i++)
        if (i != 5) a[i] = 0;
}

void refuses_to_move_iterations_between_gangs(int n, double *a) {
#pragma acc parallel
    {
#pragma acc loop gang
        for (int i = 0; i < n; i++)
            if (i > 0) a[i] = 0;
#pragma acc loop gang
        for (int i = 0; i < n; i++) a[i] += 1;
    }
}
