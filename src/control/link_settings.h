// The settings that both sides have.
#pragma once

#include <cstdint>
#include <string_view>

#include "config/section.h"
#include "link/options.h"

namespace redomirror::control {

inline constexpr std::uint64_t least_journal_quota = std::uint64_t{1} << 20U;

// Takes a host with or without a port. Throws UsageError.
link::Address address_from(std::string_view written, std::uint16_t default_port = 7420);
// A host alone gets the port of `fallback`, if there is one.
link::Address read_address(const config::Section& section, std::string_view key,
                           std::string_view fallback = "");
link::TlsFiles read_tls_files(const config::Section& section);

}  // namespace redomirror::control
