#include "transactions/lobs/lob_event.h"

#include <gtest/gtest.h>

#include "base/error.h"
#include "transactions/lobs/lob_work.h"
#include "transactions/lobs/page_layout.h"

namespace redomirror {
namespace {

// Latin letters in UTF-16, and then bytes that are none.
std::string page_of(std::size_t letters, std::size_t other_bytes, std::endian order) {
  std::string page;
  for (std::size_t at = 0; at < letters; ++at) {
    const auto letter = static_cast<char>(1 + at % 255);
    page += order == std::endian::big ? std::string{'\0', letter} : std::string{letter, '\0'};
  }
  return page + std::string(other_bytes, '\x4E');
}

ByteBuffer body_of(const std::string& page) {
  ByteBuffer body;
  const LobBlockChange change{
      .kind = LobBlockChange::Kind::basic_page, .data = as_bytes(page), .extents = {}};
  body.append(encode_lob_event(body, change).rest);
  return body;
}

SparseLob value_in(const ByteBuffer& body, std::size_t length) {
  const LobEvent event = decode_lob_event(body.bytes());
  LobWork work;
  if (const auto* narrowed = std::get_if<NarrowedPage>(&event)) {
    work.add(*narrowed, narrowed->page.data.data() - body.data());
  } else {
    work.add(std::get<LobBlockChange>(event), std::get<LobBlockChange>(event).data.data() - body.data());
  }
  return lay_out_basicfile({}, work, repeated_bytes(body.bytes()), length, 1).written;
}

std::string bytes_in(const SparseLob& lob) {
  std::string bytes;
  lob.read([&](Bytes piece) { bytes += as_text(piece); });
  return bytes;
}

TEST(LobEventTest, APageComesBackTheSameHoweverMuchOfItIsLatin) {
  for (const std::endian order : {std::endian::big, std::endian::little}) {
    for (std::size_t letters = 0; letters < 100; ++letters) {
      for (const std::size_t other_bytes : {0, 1, 2, 65}) {
        const std::string page = page_of(letters, other_bytes, order);
        ASSERT_EQ(bytes_in(value_in(body_of(page), page.size())), page) << letters << ", " << other_bytes;
      }
    }
  }
}

TEST(LobEventTest, ANarrowedPageIsHalfAsLargeAndCanBeReadFromAnyByte) {
  for (const std::endian order : {std::endian::big, std::endian::little}) {
    const std::string page = page_of(4060, 12, order);
    const ByteBuffer body = body_of(page);
    EXPECT_LT(body.size(), page.size() / 2 + 32);
    const SparseLob value = value_in(body, page.size());
    for (const std::size_t begin : {0, 1, 33, 8118, 8119, 8120}) {
      for (const std::size_t size : {1, 2, 3, 12})
        EXPECT_EQ(bytes_in(value.slice({begin, begin + size})), page.substr(begin, size));
    }
  }
}

TEST(LobEventTest, ANarrowedPageThatIsCutShortIsRefused) {
  const ByteBuffer body = body_of(page_of(100, 0, std::endian::big));
  for (std::size_t size = 0; size < body.size(); ++size)
    EXPECT_THROW(decode_lob_event(body.bytes().first(size)), Error) << size;
}

}  // namespace
}  // namespace redomirror
