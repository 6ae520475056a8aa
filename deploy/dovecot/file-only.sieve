# Files spam in Junk, where Postfix or Exim has added the verdict already.
# Copy it to /etc/dovecot/sieve/deliver.sieve, and run sievec on that.
require ["fileinto", "mailbox"];
if header :is "X-Spam-Flag" "YES" { fileinto :create "Junk"; stop; }
