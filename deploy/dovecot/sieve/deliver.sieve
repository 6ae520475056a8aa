# Asks spamd about a message, and files spam in Junk.
# The deleteheader lines remove a sender's forged verdict where spamd could not. They do not run
# for all mail, as Dovecot 2.3 defers a message with a damaged header when it edits it.
require ["vnd.dovecot.filter", "editheader", "fileinto", "mailbox"];
if anyof (size :over 99000000, not filter "ask-spamd") {
  deleteheader "X-Spam-Flag";
  deleteheader "X-Spam-Status";
  deleteheader "X-Spam-Level";
  deleteheader "X-Spam-Checker-Version";
  deleteheader "X-Spam-Impersonation";
}
if header :is "X-Spam-Flag" "YES" { fileinto :create "Junk"; stop; }
