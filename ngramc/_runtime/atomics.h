/* Atomic operations on a pointer. `ngramc_swap` stores `fresh` if the place holds `old`, and says whether it did. */
#ifndef NGRAMC_ATOMICS_H
#define NGRAMC_ATOMICS_H

#if defined(_MSC_VER)
#include <intrin.h>
#define ngramc_load(place) (*(void *volatile *)(place))
#define ngramc_swap(place, old, fresh) (_InterlockedCompareExchangePointer(place, fresh, old) == (old))
#define NGRAMC_THREAD_LOCAL __declspec(thread)
#else
#define ngramc_load(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define ngramc_swap(place, old, fresh) __sync_bool_compare_and_swap(place, old, fresh)
#define NGRAMC_THREAD_LOCAL __thread
#endif

#endif
