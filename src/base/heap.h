#pragma once

#include <malloc.h>

namespace redomirror {

// For a process that takes and frees megabytes many times a second. By default glibc hands them back to the
// kernel, and each page then costs a fault and its zeroing again.
inline void keep_freed_memory() {
  ::mallopt(M_MMAP_THRESHOLD, 8 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 32 << 20);
}

}  // namespace redomirror
