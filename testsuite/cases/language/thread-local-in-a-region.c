// case: a region that names a thread-local variable has the value of the thread that meets it
// flags: -pthread
// stdout: 150 300
#include <pthread.h>
#include <stdio.h>
static _Thread_local int scale;
static _Thread_local long row[50];
static void *work(void *result) {
    scale = *(int *)result;
#pragma acc parallel loop copyout(row)
    for (int i = 0; i < 50; i++) row[i] = scale;
    int sum = 0;
    for (int i = 0; i < 50; i++) sum += row[i];
    *(int *)result = sum;
    return NULL;
}
int main(void) {
    int results[2] = {3, 6};
    pthread_t other;
    pthread_create(&other, NULL, work, &results[1]);
    work(&results[0]);
    pthread_join(other, NULL);
    printf("%d %d\n", results[0], results[1]);
}
