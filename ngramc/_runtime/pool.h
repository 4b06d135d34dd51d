/* Idle objects that threads take and put back, without a lock. A pool of zeros is empty.

   Without a GIL, each place has its own cache line, and each thread a home: the place that it tries first. A thread
   that finds its home filled by another moves on, so busy threads soon share no place and no object. */
#ifndef NGRAMC_POOL_H
#define NGRAMC_POOL_H

#include "atomics.h"

#define NGRAMC_PLACES 128

#ifdef Py_GIL_DISABLED
#define NGRAMC_SPACING 16 /* pointers */
#define ngramc_replace ngramc_swap
static NGRAMC_THREAD_LOCAL unsigned ngramc_home;
#define ngramc_move_home(places) (ngramc_home += (places))
#else
#define NGRAMC_SPACING 1
#define ngramc_replace(place, old, fresh) (*(place) = (fresh), 1)
#define ngramc_home 0u
#define ngramc_move_home(places) ((void)0)
#endif

typedef struct {
    void *padding[NGRAMC_SPACING];
    void *places[NGRAMC_PLACES][NGRAMC_SPACING];
} ngramc_pool;

/* NULL if the pool is empty. */
static inline void *ngramc_take(ngramc_pool *pool) {
    for (unsigned i = 0; i < NGRAMC_PLACES; i++) {
        void **place = pool->places[(ngramc_home + i) % NGRAMC_PLACES], *item = ngramc_load(place);
        if (item && ngramc_replace(place, item, NULL))
            return item;
    }
    return NULL;
}

/* 0 if the pool is full. */
static inline int ngramc_put(ngramc_pool *pool, void *item) {
    for (unsigned i = 0; i < NGRAMC_PLACES; i++) {
        void **place = pool->places[(ngramc_home + i) % NGRAMC_PLACES];
        if (!ngramc_load(place) && ngramc_replace(place, NULL, item)) {
            ngramc_move_home(i);
            return 1;
        }
    }
    return 0;
}

#endif
