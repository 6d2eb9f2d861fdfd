// ptx: atom.global.add.u32

void applies_to_rows(int m, int n, double *a, double *y) {
#pragma acc parallel loop gang present(a, y)
    for (int i = 0; i < m; i++) {
        double s = 0;
#pragma acc loop vector reduction(+:s)
        for (int j = 0; j < n; j++) s += a[i * n + j];
        y[i] = s;
    }
}

void applies_to_columns(int m, int n, double *a, double *y) {
#pragma acc parallel loop gang present(a, y)
    for (int i = 0; i < m; i++) {
        double s = 0;
#pragma acc loop vector reduction(+:s)
        for (int j = 0; j < n; j++) s += a[j * m + i];
        y[i] += s;
    }
}

void applies_to_columns_in_cache_order(int m, int n, const double *restrict a, double *restrict y) {
#pragma acc kernels
    for (int j = 0; j < n; j++)
        for (int i = 0; i < m; i++) y[i] += a[j * m + i];
}

void refuses_a_store_before_the_sum(int m, int n, double *a, double *y) {
#pragma acc parallel loop gang present(a, y)
    for (int i = 0; i < m; i++) {
        double s = 0;
        y[m + i] += 1;
#pragma acc loop vector reduction(+:s)
        for (int j = 0; j < n; j++) s += a[i * n + j];
        y[i] = s;
    }
}

void refuses_a_sum_that_changes_what_is_read_after_it(int m, int n, double *a, double *y) {
#pragma acc parallel loop gang present(a, y)
    for (int i = 0; i < m; i++) {
        double s = 0;
#pragma acc loop vector reduction(+:s)
        for (int j = 0; j < n; j++) s += a[i * n + j]++;
        y[i] = s + a[i * n];
    }
}

void refuses_a_second_loop(int m, int n, double *a, double *y) {
#pragma acc parallel loop gang present(a, y)
    for (int i = 0; i < m; i++) {
        double s = 0;
#pragma acc loop vector reduction(+:s)
        for (int j = 0; j < n; j++) s += a[i * n + j];
#pragma acc loop vector
        for (int j = 0; j < n; j++) a[i * n + j] /= s;
    }
}

void refuses_a_reduction_over_the_rows(int m, int n, double *a, double *y) {
    double most = 0;
#pragma acc parallel loop gang present(a, y) reduction(max:most)
    for (int i = 0; i < m; i++) {
        double s = 0;
#pragma acc loop vector reduction(+:s)
        for (int j = 0; j < n; j++) s += a[i * n + j];
        most = s > most ? s : most;
    }
}

void refuses_many_rows(int m, int n, double *a, double *y) {
#pragma acc parallel loop gang present(a, y)
    for (int i = 0; i < 5000; i++) {
        double s = 0;
#pragma acc loop vector reduction(+:s)
        for (int j = 0; j < n; j++) s += a[i * n + j];
        y[i] = s;
    }
}

void refuses_short_rows(int m, int n, double *a, double *y) {
#pragma acc parallel loop gang present(a, y)
    for (int i = 0; i < m; i++) {
        double s = 0;
#pragma acc loop vector reduction(+:s)
        for (int j = 0; j < 100; j++) s += a[i * n + j];
        y[i] = s;
    }
}

void applies_to_patches_whose_sizes_are_on_the_device(int m, const int *start, double *a, const double *gain) {
#pragma acc parallel loop gang present(start, a[0:m], gain)
    for (int i = 0; i < m; i++) {
        if (start[i] < 0) continue;
#pragma acc loop vector
        for (int j = start[i]; j < start[i + 1]; j++) a[j] *= 2;
    }
}

void refuses_a_store_after_a_loop_with_no_result(int m, int n, double *restrict a, int *restrict done) {
#pragma acc parallel loop gang present(a, done)
    for (int i = 0; i < m; i++) {
#pragma acc loop vector
        for (int j = 0; j < n; j++) a[i * n + j] *= 2;
        done[i]++;
    }
}

void refuses_a_loop_that_overwrites_what_its_row_has_read(int m, int n, double *a) {
#pragma acc parallel loop gang present(a)
    for (int i = 0; i < m; i++) {
        double pivot = a[i * n];
#pragma acc loop vector
        for (int j = 0; j < n; j++) a[i * n + j] /= pivot;
    }
}

void refuses_steps_that_follow_each_other(int m, int n, double *a) {
#pragma acc parallel loop gang present(a)
    for (int i = 0; i < m; i++)
        for (int step = 1; step < 9; step++)
#pragma acc loop vector
            for (int j = 0; j < n; j++) a[(i * 9 + step) * n + j] = a[(i * 9 + step) * n - 1 - j];
}
