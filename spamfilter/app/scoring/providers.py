"""Domains at which anybody can get an address, so that sharing one makes nobody a colleague."""

import re

_DOMAINS = frozenset(
    """
    gmail.com googlemail.com googlegroups.com groups.io msn.com passport.com ymail.com
    rocketmail.com aim.com icloud.com me.com mac.com privaterelay.appleid.com proton.me pm.me
    tuta.com tuta.io tutamail.com keemail.me hey.com duck.com mozmail.com zoho.com zohomail.com
    zohomail.eu mail.com email.com usa.com pobox.com hushmail.com mailfence.com runbox.com
    startmail.com mailbox.org riseup.net disroot.org web.de t-online.de freenet.de arcor.de mail.de
    bluewin.ch orange.fr wanadoo.fr free.fr sfr.fr neuf.fr laposte.net bbox.fr libero.it
    virgilio.it alice.it tim.it tiscali.it telenet.be skynet.be ziggo.nl kpnmail.nl xs4all.nl
    planet.nl telia.com online.no seznam.cz email.cz centrum.cz wp.pl o2.pl onet.pl op.pl interia.pl
    freemail.hu abv.bg sapo.pt mail.ru inbox.ru list.ru bk.ru internet.ru ya.ru rambler.ru ukr.net
    i.ua qq.com foxmail.com 163.com 126.com 139.com 189.cn yeah.net sina.com sina.cn sohu.com
    aliyun.com naver.com daum.net hanmail.net kakao.com nate.com docomo.ne.jp ezweb.ne.jp au.com
    softbank.ne.jp rediffmail.com uol.com.br bol.com.br terra.com.br comcast.net verizon.net att.net
    sbcglobal.net bellsouth.net cox.net charter.net earthlink.net juno.com optonline.net
    frontier.com shaw.ca rogers.com sympatico.ca telus.net btinternet.com sky.com virginmedia.com
    ntlworld.com talktalk.net bigpond.com optusnet.com.au xtra.co.nz
    """.split()  # noqa: SIM905
)
# These have a domain in many countries.
_BRANDS = re.compile(
    r"(?:yahoo|hotmail|outlook|live|aol|gmx|yandex|fastmail|protonmail|tutanota|posteo)"
    r"\.(?:com?\.)?[a-z]{2,3}"
)


def is_provider(domain: str) -> bool:
    """Return whether the domain is a large mail provider's."""
    return domain in _DOMAINS or bool(_BRANDS.fullmatch(domain))
