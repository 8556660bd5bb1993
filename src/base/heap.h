#pragma once

#include <malloc.h>

#include <cstddef>

namespace redomirror {

// For a process that takes and frees megabytes many times a second. By default glibc hands them back to the
// kernel, and each page then costs a fault and its zeroing again. Each thread may then keep up to
// `megabytes`.
inline void keep_freed_memory(int megabytes) {
  ::mallopt(M_MMAP_THRESHOLD, 8 << 20);
  ::mallopt(M_TRIM_THRESHOLD, megabytes << 20);
}

// For a process with many more threads than cores. By default glibc makes eight arenas for each core, and
// what is free in one serves no other. Call it before any thread starts.
inline void share_arenas(std::size_t count) { ::mallopt(M_ARENA_MAX, static_cast<int>(count)); }

// After work that took tens of megabytes once. Each thread allocates from an arena of its own, so what one
// has freed would otherwise stay beside what the next takes.
inline void release_freed_memory() { ::malloc_trim(0); }

}  // namespace redomirror
