#include "control/link_settings.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/typed_text.h"

namespace redomirror::control {

link::Address address_from(std::string_view written, std::uint16_t default_port) {
  const std::string text(without_blanks(with_ascii_punctuation(written)));
  if (in6_addr six{}; ::inet_pton(AF_INET6, text.c_str(), &six) == 1) return {text, default_port};
  // A number alone is a port that lacks its host.
  const bool is_host = text.find_first_not_of("0123456789") != std::string::npos &&
                       (text.find(':') == std::string::npos || text.ends_with(']'));
  const auto address = link::parse_address(is_host ? fmt::format("{}:{}", text, default_port) : text);
  if (!address || address->host.find_first_of(" /@") != std::string::npos) {
    throw UsageError("", fmt::format("'{}' is not an address", written),
                     R"(write a host, with or without a port, like "dr", "10.0.0.7:7420" or "[::1]:7420")");
  }
  return *address;
}

link::Address read_address(const config::Section& section, std::string_view key, std::string_view fallback) {
  const std::string written = section.text(key, fallback);
  return section.at(key, [&] {
    return fallback.empty() ? address_from(written) : address_from(written, address_from(fallback).port);
  });
}

link::TlsFiles read_tls_files(const config::Section& section) {
  if (section.has("certificate")) section.require("private_key", R"("key.pem")");
  if (section.has("private_key")) section.require("certificate", R"("certificate.pem")");
  return {section.path("certificate"), section.path("private_key"), section.path("authority")};
}

}  // namespace redomirror::control
