"""What a mail folder is for, going by its name in the languages of the large providers."""

import re
import unicodedata
from collections.abc import Sequence
from enum import Enum
from functools import lru_cache

from spamfilter.errors import Option


class Role(Enum):
    """What a folder is for, in order of precedence among a message's Gmail labels.

    The value of a role in LEFT_OUT is the reason that is shown for it.
    """

    TRASH = "deleted mail may be spam or not"
    DRAFTS = "drafts are your own writing"
    OTHER = "it is not mail that you received"
    JUNK = "junk"
    SENT = "sent mail is your own writing"
    INBOX = "inbox"
    UNCLEAR = ("its name leaves open whether it is spam; give it ", Option.LABEL)
    ARCHIVE = "archive"
    ALL = "all mail"
    OWN = "own folder"


LEFT_OUT = (Role.TRASH, Role.DRAFTS, Role.OTHER, Role.SENT, Role.UNCLEAR)

_NAMES = {
    Role.JUNK: """junk, junk mail, junk e-mail, junk email, spam, bulk, bulk mail, spamverdacht,
        unerwünscht, indésirables, courrier indésirable, pourriel, pourriels, correo no deseado,
        no deseado, correo basura, posta indesiderata, indesiderata, lixo eletrônico,
        lixo eletrónico, ongewenst, ongewenste e-mail, ongewenste berichten, skräppost, skräp,
        uønsket e-mail, uønsket post, uønsket mail, uønsket e-post, søppelpost, roskaposti,
        niechciane, wiadomości-śmieci, nevyžádaná pošta, nevyžádaná, levélszemét, gereksiz,
        önemsiz, istenmeyen, спам, нежелательная почта, ανεπιθύμητα, 迷惑メール, 垃圾邮件, 垃圾郵件,
        스팸, 스팸함, 스팸편지함, 정크 메일, จดหมายขยะ, ספאם, דואר זבל, الرسائل غير المرغوب فيها""",
    Role.TRASH: """trash, bin, deleted, deleted items, deleted messages, papierkorb, gelöscht,
        gelöschte elemente, gelöschte objekte, corbeille, éléments supprimés, papelera,
        elementos eliminados, cestino, posta eliminata, lixeira, lixo, itens excluídos,
        itens eliminados, prullenbak, prullenmand, verwijderde items, papperskorg, papperskorgen,
        borttaget, papirkurv, slettet post, slettede elementer, roskakori, poistetut, kosz,
        elementy usunięte, koš, odstraněná pošta, kuka, törölt elemek, çöp kutusu, silinmiş öğeler,
        корзина, удаленные, кошик, κάδος απορριμμάτων, ゴミ箱, ごみ箱, 削除済みアイテム, 已删除,
        已删除邮件, 垃圾桶, 垃圾箱, 휴지통, 지운 편지함, ถังขยะ, אשפה, المهملات""",
    Role.DRAFTS: """drafts, draft, entwürfe, entwurf, brouillons, brouillon, borradores, borrador,
        bozze, rascunhos, concepten, utkast, kladder, luonnokset, wersje robocze, kopie robocze,
        szkice, koncepty, piszkozatok, taslaklar, черновики, чернетки, πρόχειρα, 下書き, 草稿,
        草稿箱, 임시보관함, ร่างจดหมาย, טיוטות, المسودات""",
    Role.SENT: """sent, sent mail, sent items, sent messages, outbox, unsent messages, gesendet,
        gesendete elemente, gesendete objekte, postausgang, envoyés, envoyé, messages envoyés,
        éléments envoyés, boîte d'envoi, enviados, enviado, enviadas, elementos enviados,
        itens enviados, e-mails enviados, bandeja de salida, inviata, inviati, posta inviata,
        verzonden, verzonden items, verzonden berichten, skickat, skickade, sendt, sendt post,
        sendte elementer, lähetetyt, wysłane, elementy wysłane, odeslané, odeslaná pošta, elküldött,
        elküldött elemek, gönderilmiş öğeler, gönderilmiş postalar, gönderilenler, отправленные,
        исходящие, надіслані, απεσταλμένα, 送信済み, 送信済みメール, 送信済みアイテム,
        送信済みトレイ, 已发送, 已发送邮件, 已发邮件, 寄件備份, 보낸편지함, ส่งแล้ว, דואר יוצא,
        البريد المرسل""",
    Role.OTHER: """chat, chats, templates, vorlagen, modèles, plantillas, notes, feeds, rss feeds,
        calendar, contacts, tasks, journal, sync issues, conversation history""",
    Role.INBOX: """inbox, posteingang, boîte de réception, courrier entrant, bandeja de entrada,
        recibidos, posta in arrivo, caixa de entrada, postvak in, inkorg, inkorgen, indbakke,
        innboks, saapuneet, odebrane, skrzynka odbiorcza, doručená pošta, beérkező levelek,
        gelen kutusu, входящие, вхідні, εισερχόμενα, 受信トレイ, 受信箱, 收件箱, 收件匣, 받은편지함,
        กล่องจดหมาย, דואר נכנס, البريد الوارد""",
    Role.ARCHIVE: """archive, archives, archived, archiv, archiviert, archivé, archivo, archivados,
        archivio, arquivo, arquivo morto, archief, arkiv, arkisto, archiwum, arşiv, архив,
        アーカイブ, 归档, 封存, ham, not spam, no spam, non-spam, not junk""",
    Role.ALL: """all mail, alle nachrichten, tous les messages, todos, tutti i messaggi,
        todos os e-mails, alle e-mail, wszystkie, вся почта, すべてのメール, 所有邮件""",
}
_SUSPECT = re.compile(r"spam|junk|quarant|phish|scam|virus|unsure|suspect|suspici|спам|迷惑|垃圾")


def _key(name: str) -> str:
    """Return only the letters, without case or accents, so "Junk E-mail" matches "junk_email"."""
    return "".join(filter(str.isalpha, unicodedata.normalize("NFKD", name.casefold())))


@lru_cache(maxsize=1)
def _roles() -> dict[str, Role]:
    return {_key(name): role for role, names in _NAMES.items() for name in names.split(",")}


@lru_cache(maxsize=4096)
def role_of_name(name: str) -> Role:
    """Return the role that one name stands for."""
    if role := _roles().get(_key(name)):
        return role
    if name.lower().startswith(("sent-mail", "sent-")):  # Pine and Horde: sent-mail-mar-2026
        return Role.SENT
    return Role.UNCLEAR if _SUSPECT.search(name.casefold()) else Role.OWN


def role_of(folder: Sequence[str]) -> Role:
    """Return the role of the innermost name that has one. All below the Trash is Trash."""
    roles = [role for name in folder if (role := role_of_name(name)) is not Role.OWN]
    for role in (Role.TRASH, Role.DRAFTS, Role.SENT, Role.OTHER):
        if role in roles:
            return role
    if Role.JUNK in roles and roles[-1] is not Role.JUNK:
        return Role.UNCLEAR
    return roles[-1] if roles else Role.OWN


def decoded(name: str) -> str:
    """Decode a folder name from IMAP's modified UTF-7, such as "Entw&APw-rfe"."""
    if not name.isascii() or not re.search(r"&[A-Za-z0-9+,]*-", name):
        return name
    from imapclient import imap_utf7

    try:
        return str(imap_utf7.decode(name.encode())).encode(errors="replace").decode()
    except UnicodeError:
        return name
