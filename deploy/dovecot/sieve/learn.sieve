# Tells spamd of each move, upload, deletion and change of flags that may teach it something.
# The Trash and Sent are reported under those names, whatever people call them.
require ["vnd.dovecot.pipe", "vnd.dovecot.imapsieve", "copy", "environment", "imap4flags",
         "special-use", "variables"];
if size :over 50000000 { stop; }
if environment :matches "imap.mailbox" "*" { set "folder" "${1}"; }
if specialuse_exists "${folder}" "\\Trash" { set "folder" "Trash"; }
if specialuse_exists "${folder}" "\\Sent" { set "folder" "Sent"; }
if environment :is "imap.cause" "APPEND" {
  pipe :copy "tell-spamd" ["", "${folder}"];
} elsif environment :is "imap.cause" "COPY" {
  if environment :matches "vnd.dovecot.mailbox-from" "*" { set "from" "${1}"; }
  if specialuse_exists "${from}" "\\Trash" { set "from" "Trash"; }
  pipe :copy "tell-spamd" ["${from}", "${folder}"];
} elsif allof (environment :contains "imap.changedflags" "\\Deleted", hasflag "\\Deleted") {
  pipe :copy "tell-spamd" ["${folder}", ""];
} elsif environment :matches "imap.changedflags" "*" {
  set "changed" " ${1} ";
  if string :contains "${changed}" [" Junk ", " $Junk "] {
    if not hasflag ["Junk", "$Junk"] { set "flags" "not-junk"; }
    elsif hasflag "\\Seen" { set "flags" "junk"; }
    else { set "flags" "junk-unread"; }
  } elsif allof (string :contains "${changed}" ["\\Answered", "\\Flagged"],
                 hasflag ["\\Answered", "\\Flagged"], not hasflag ["Junk", "$Junk"]) {
    set "flags" "kept";
  } else { stop; }
  pipe :copy "tell-spamd" ["${folder}", "${folder}", "${flags}"];
}
