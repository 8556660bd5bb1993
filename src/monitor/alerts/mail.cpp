#include "monitor/alerts/mail.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <ctime>

#include "base/log.h"
#include "config/text_file.h"
#include "monitor/curl_request.h"
#include "monitor/status.h"
#include "wording/catalog.h"
#include "wording/wording.h"

namespace redomirror::monitor {
namespace {

// RFC 2047, in words of whole characters, so that no text from a database can end the header.
std::string encoded_header(std::string_view text) {
  constexpr std::size_t longest_word = 48;
  std::string header = "=?UTF-8?Q?";
  std::size_t word_start = header.size();
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    const bool starts_character = (byte & 0xC0) != 0x80;
    if (starts_character && header.size() - word_start >= longest_word)
      word_start = header.append("?=\r\n =?UTF-8?Q?").size();
    if (byte <= ' ') {
      header += '_';
    } else {
      header += byte < 0x7F && byte != '=' && byte != '?' && byte != '_' ? std::string(1, text[i])
                                                                         : fmt::format("={:02X}", byte);
    }
  }
  return header + "?=";
}

std::string mail_date(std::int64_t time_ms) {
  const std::time_t seconds = time_ms / 1000;
  std::tm parts{};
  std::array<char, 40> text{};
  return {text.data(),
          std::strftime(text.data(), text.size(), "%a, %d %b %Y %H:%M:%S +0000", gmtime_r(&seconds, &parts))};
}

// The condition's name stands in for a headline that a list of mails would cut off.
std::string mail_subject(const Alert& alert) {
  constexpr std::size_t longest_subject = 78;
  const std::string start =
      fmt::format("[redomirror] {}{}: ", alert.all_clear ? "All clear for " : "", alert.subject);
  if (!alert.all_clear && start.size() + alert.headline.size() <= longest_subject &&
      alert.headline.find('\n') == std::string::npos)
    return start + alert.headline;
  std::string condition = alert.condition;
  std::ranges::replace(condition, '_', ' ');
  return start + condition;
}

// "link_down" is listed as "Link down".
std::string chinese_cause(std::string cause) {
  std::ranges::replace(cause, '_', ' ');
  cause[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(cause[0])));
  const wording::Pattern* title = wording::Catalog::instance().find(cause);
  return title == nullptr ? cause : title->chinese;
}

std::string chinese_subject(const Alert& alert) {
  const std::string subject = alert.subject == "snapshots" ? "快照" : wording::in_chinese(alert.subject);
  return fmt::format("{}{}：{}", alert.all_clear ? "告警解除：" : "", subject,
                     chinese_cause(alert.condition));
}

std::string chinese_body(const Alert& alert) {
  using wording::in_chinese;
  std::string body =
      fmt::format("{}\n{}{}\n时间：{}\n", chinese_subject(alert), alert.all_clear ? "以下情况已消除：" : "",
                  in_chinese(alert.headline), iso_time(wall_time(alert.time_ms)));
  for (const Finding& finding : alert.findings) {
    body += fmt::format("\n【{}】{}\n", chinese_cause(finding.cause), in_chinese(finding.summary));
    for (const std::string& line : finding.evidence) body += fmt::format("  - {}\n", in_chinese(line));
    if (!finding.remedy.empty()) body += fmt::format("  处理建议：{}\n", in_chinese(finding.remedy));
  }
  constexpr std::string_view hidden = "(hidden)";
  for (std::size_t at = 0; (at = body.find(hidden, at)) != std::string::npos;)
    body.replace(at, hidden.size(), "（已隐藏）");
  return body;
}

// It is the same at each attempt, so that a mailbox can tell a mail that arrived twice.
std::string message_id(const MailConfig& mail, const Alert& alert, const std::string& text) {
  return fmt::format("<{}.{:x}.redomirror{}>", alert.time_ms,
                     std::hash<std::string>()(alert.condition + text),
                     mail.from.substr(mail.from.rfind('@')));
}

// What the server said. libcurl shows that only to a debugging function.
struct SmtpReplies {
  std::string recipient;  // Of the command that awaits its reply.
  std::vector<std::string> refusals;
  std::string last;
  bool has_quit = false;

  static int note(CURL* /*handle*/, curl_infotype kind, char* data, std::size_t size, void* replies) {
    if (kind == CURLINFO_HEADER_IN || kind == CURLINFO_HEADER_OUT)
      static_cast<SmtpReplies*>(replies)->take(kind == CURLINFO_HEADER_IN, {data, size});
    return 0;
  }

  void take(bool is_reply, std::string_view bytes) {
    constexpr std::string_view recipient_command = "RCPT TO:";
    constexpr std::size_t longest_line = 512;
    std::string line(bytes.substr(0, std::min(bytes.find_first_of("\r\n"), longest_line)));
    std::ranges::replace_if(
        line, [](unsigned char c) { return c < ' '; }, '?');
    if (!is_reply) {
      recipient = line.starts_with(recipient_command) ? line.substr(recipient_command.size()) : "";
      has_quit = line == "QUIT";
    } else if (!has_quit) {
      last = line;
      if (!recipient.empty() && !line.starts_with('2')) refusals.push_back(recipient + ": " + line);
    }
  }
};

void choose_security(CurlRequest& request, const MailConfig& mail) {
  if (!mail.user.empty()) {
    request.set(CURLOPT_USERNAME, mail.user.c_str());
    request.set(CURLOPT_PASSWORD, config::read_password_file(mail.password_file).c_str());
    request.set(CURLOPT_USE_SSL,
                static_cast<long>(CURLUSESSL_ALL));  // A password never travels in the clear.
  } else if (mail.server.starts_with("smtp://")) {
    // Whoever could forge the certificate could as well withhold the offer of STARTTLS. So checking it would
    // only lose the alerts that go to a relay with a self-signed one.
    request.set(CURLOPT_USE_SSL, static_cast<long>(CURLUSESSL_TRY));
    request.set(CURLOPT_SSL_VERIFYPEER, 0L);
    request.set(CURLOPT_SSL_VERIFYHOST, 0L);
  }
}

}  // namespace

void send_mail(const MailConfig& mail, const Alert& alert, const std::string& english,
               const std::stop_token& stop) {
  const std::string subject =
      mail.is_chinese ? "[redomirror] " + chinese_subject(alert) : mail_subject(alert);
  const std::string text = mail.is_chinese ? chinese_body(alert) : english;
  SmtpReplies replies;  // It outlives the request, whose end says QUIT.
  CurlRequest request(mail.server, stop);
  request.set(CURLOPT_DEBUGFUNCTION, SmtpReplies::note);
  request.set(CURLOPT_DEBUGDATA, &replies);
  request.set(CURLOPT_VERBOSE, 1L);
  choose_security(request, mail);
  request.set_list(CURLOPT_HTTPHEADER,
                   {"From: " + mail.from, fmt::format("To: {}", fmt::join(mail.to, ", ")),
                    "Date: " + mail_date(alert.time_ms), "Message-ID: " + message_id(mail, alert, text),
                    "Subject: " + encoded_header(subject)});
  request.set(CURLOPT_MAIL_FROM, mail.from.c_str());
  request.set_list(CURLOPT_MAIL_RCPT, mail.to);
  request.set(CURLOPT_MAIL_RCPT_ALLLOWFAILS, 1L);  // Later releases keep this spelling too.
  std::string body;
  for (const char character : text) body += character == '\n' ? "\r\n" : std::string(1, character);
  const std::unique_ptr<curl_mime, void (*)(curl_mime*)> message(curl_mime_init(request.get()),
                                                                 curl_mime_free);
  curl_mimepart* part = curl_mime_addpart(message.get());
  curl_mime_data(part, body.data(), body.size());
  curl_mime_type(part, "text/plain; charset=utf-8");
  curl_mime_encoder(part, "quoted-printable");
  request.set(CURLOPT_MIMEPOST, message.get());
  try {
    request.deliver();
  } catch (const Error& error) {
    if (replies.last.empty()) throw;
    throw Error("", fmt::format("{}; the mail server last said: {}", error.problem(), replies.last), "");
  }
  for (const std::string& refusal : replies.refusals) log_warning("the mail server refused " + refusal);
  log_info(fmt::format("mailed '{}'; the mail server said: {}", subject, replies.last));
}

}  // namespace redomirror::monitor
