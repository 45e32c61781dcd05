/* threads MODEL [NAME VALUE]...: sessions in several threads at once give what one gives alone. */
#include <pthread.h>

#include "client.h"

enum { THREADS = 4, TURNS = 3 };

static Outcome alone;

static void *work(void *words)
{
    for (int turn = 0; turn < TURNS; turn++) {
        Outcome outcome = optimize(words, NULL, NULL);
        REQUIRE(outcome.status == GRAPHOPT_OK && outcome.digest == alone.digest);
    }
    return NULL;
}

int main(int count, char **words)
{
    REQUIRE(count % 2 == 0);
    alone = optimize(words + 1, NULL, NULL);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) REQUIRE(pthread_create(&threads[i], NULL, work, words + 1) == 0);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    return 0;
}
