/* Survive a mapped file's being cut short.

   POSIX systems send SIGBUS to a thread that reads a mapping past its file's end. For a registered mapping, the
   handler maps zeros over all of it and marks it, and the read goes on. Windows lets nobody cut a mapped file. */
#ifndef NGRAMC_WATCHING_H
#define NGRAMC_WATCHING_H

#include <stdint.h>
#include <stdlib.h>

/* The handler may read the list at any time, so regions are reused and never freed. */
typedef struct ngramc_region {
    char *volatile start; /* NULL while unused */
    volatile size_t size;
    volatile int has_faulted;
    volatile int descriptor;
    volatile uint64_t first_state; /* of the file */
    struct ngramc_region *next;
} ngramc_region;

static ngramc_region *volatile ngramc_regions;

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#define NOMINMAX
#include <windows.h>

#define ngramc_fence() MemoryBarrier()
#define ngramc_milliseconds() ((uint64_t)GetTickCount64())
#define ngramc_file_state(descriptor) 0
static void ngramc_handle_faults(void) {}
#else
#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define ngramc_fence() __atomic_thread_fence(__ATOMIC_SEQ_CST)

/* The cheapest clock, which moves in steps of a few milliseconds. */
static inline uint64_t ngramc_milliseconds(void) {
    struct timespec now;
#if defined(CLOCK_MONOTONIC_COARSE)
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
#elif defined(CLOCK_MONOTONIC_RAW_APPROX)
    clock_gettime(CLOCK_MONOTONIC_RAW_APPROX, &now);
#else
    clock_gettime(CLOCK_MONOTONIC, &now);
#endif
    return (uint64_t)now.tv_sec * 1000 + (uint32_t)now.tv_nsec / 1000000;
}

/* A number that changes with a file's size or time, or 0 if they cannot be had. Several times as fast as os.fstat. */
static uint64_t ngramc_file_state(int descriptor) {
    struct stat status;
    if (fstat(descriptor, &status))
        return 0;
#ifdef __APPLE__
    struct timespec time = status.st_mtimespec;
#else
    struct timespec time = status.st_mtim;
#endif
    return (uint64_t)time.tv_sec * 1000000000 + time.tv_nsec + (uint64_t)status.st_size * 0x9E3779B97F4A7C15ULL;
}

static int ngramc_any_file_has_changed(void) {
    for (ngramc_region *region = ngramc_regions; region; region = region->next)
        if (region->start && ngramc_file_state(region->descriptor) != region->first_state)
            return 1;
    return 0;
}

static struct sigaction ngramc_previous_action;

static void ngramc_on_bus_error(int number, siginfo_t *details, void *context) {
    int saved_errno = errno;
    int is_fault = details->si_code == BUS_ADRERR || details->si_code == BUS_OBJERR;
    (void)context;
    /* faulthandler, if enabled after us, steps aside and raises the signal again, without the address. The fault
       recurs on return, with it. */
    if (!is_fault && details->si_pid == getpid() && ngramc_any_file_has_changed()) {
        errno = saved_errno;
        return;
    }
    for (ngramc_region *region = ngramc_regions; region; region = region->next) {
        char *start = region->start;
        ngramc_fence();
        size_t size = region->size;
        ngramc_fence();
        if (!start || start != region->start || (uintptr_t)details->si_addr - (uintptr_t)start >= size)
            continue;
        region->has_faulted = 1;
        if (mmap(start, size, PROT_READ, MAP_FIXED | MAP_PRIVATE | MAP_ANON, -1, 0) == MAP_FAILED)
            break;
        errno = saved_errno;
        return;
    }
    /* Not ours. The previous handler gets it once only, as faulthandler would hand it back for ever. */
    struct sigaction previous = ngramc_previous_action;
    ngramc_previous_action.sa_flags = 0;
    ngramc_previous_action.sa_handler = SIG_DFL;
    sigaction(number, &previous, NULL);
    /* A fault recurs on return, with its address. A signal that a process sent does not. */
    if (!is_fault)
        raise(number);
    errno = saved_errno;
}

/* Install the handler, unless it is in place: faulthandler and PyTorch's workers replace it with their own. */
static void ngramc_handle_faults(void) {
    struct sigaction action;
    if (sigaction(SIGBUS, NULL, &action) || action.sa_sigaction == ngramc_on_bus_error)
        return;
    ngramc_previous_action = action;
    action.sa_sigaction = ngramc_on_bus_error;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigemptyset(&action.sa_mask);
    sigaction(SIGBUS, &action, NULL);
}
#endif

/* NULL if there is no memory. For one thread at a time. */
static ngramc_region *ngramc_add_region(char *start, size_t size, int descriptor) {
    ngramc_region *region = ngramc_regions;
    while (region && region->start)
        region = region->next;
    if (!region) {
        if (!(region = (ngramc_region *)calloc(1, sizeof(ngramc_region))))
            return NULL;
        region->next = ngramc_regions;
        ngramc_fence();
        ngramc_regions = region;
    }
    region->size = size;
    region->has_faulted = 0;
    region->descriptor = descriptor;
    region->first_state = ngramc_file_state(descriptor);
    ngramc_fence();
    region->start = start;
    ngramc_handle_faults();
    return region;
}

#endif
