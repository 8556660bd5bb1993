#include "base/gathered_write.h"

#include <gtest/gtest.h>

#include "base/scratch_directory.h"

namespace redomirror {
namespace {

TEST(GatheredWriteTest, PartsOfAnyNumberAndSizeLieEndToEnd) {
  std::vector<std::string> texts;
  texts.reserve(3000);
  for (std::size_t at = 0; at < 3000; ++at)
    texts.emplace_back(at == 2500 ? 1'500'000 : at % 700 == 0 ? 600'000 : at % 7, static_cast<char>(at));
  std::string expected = "front";
  std::vector<Bytes> parts;
  for (const std::string& text : texts) expected += as_text(parts.emplace_back(as_bytes(text)));

  const ScratchDirectory folder;
  const auto file = real_disk().open(folder / "file", OpenMode::replace);
  file->write_at(0, as_bytes(std::string_view("front")));
  ByteBuffer scratch;
  write_gathered(*file, file->size(), parts, scratch);
  EXPECT_TRUE(read_file(real_disk(), folder / "file").text() == expected);
}

}  // namespace
}  // namespace redomirror
