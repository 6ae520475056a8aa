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
# Mail in such a folder is not archived, though a folder of all mail may show it too.
NOT_KEPT = (Role.SENT, Role.DRAFTS, Role.TRASH, Role.JUNK, Role.UNCLEAR)

_NAMES = {
    Role.JUNK: """junk, junk mail, junk e-mail, junk email, spam, bulk, bulk mail,
        spamverdacht, unerwünscht, indésirables, courrier indésirable, pourriel, pourriels,
        correo no deseado, no deseado, correo basura, posta indesiderata, indesiderata,
        lixo eletrônico, lixo eletrónico, ongewenst, ongewenste e-mail, ongewenste berichten,
        skräppost, skräp, uønsket e-mail, uønsket post, uønsket mail, uønsket e-post,
        søppelpost, roskaposti, niechciane, wiadomości-śmieci, nevyžádaná pošta, nevyžádaná,
        levélszemét, gereksiz, önemsiz, istenmeyen, спам, нежелательная почта, ανεπιθύμητα,
        迷惑メール, 垃圾邮件, 垃圾郵件, 스팸, 스팸함, 스팸편지함, 정크 메일, จดหมายขยะ, ספאם,
        דואר זבל, الرسائل غير المرغوب فيها, нежелана поща, sbam, ανεπιθύμητο,
        mensaje no deseado, net-winske, mensaxe non desexada, neželjena pošta, ruslpóstur,
        ჯართი, mēstules, nevyžiadaná pošta, neželeno, të padëshiruar, непожељно, สแปม, thư rác,
        垃圾信, gereksiz e-posta, önemsiz e-posta, istenmeyen e-posta, istenmeyen posta,
        ανεπιθύμητη αλληλογραφία, небажана пошта, небажані, courriers indésirables,
        correu brossa, correu no desitjat, correo non desexado, correo lixo, zabor-posta,
        nahi ez den posta, e-mail nedorit, mesaje nedorite, mesaje nesolicitate,
        neželjena e-pošta, neželena pošta, neželena e-pošta, vsiljena pošta, bezvrijedna pošta,
        bezvrijedna e-pošta, нежељена пошта, нежељена е-пошта, непожељна пошта,
        нежелана имейл поща, нежелана електронна поща, непожелна пошта, несакана пошта,
        nepageidaujamas el. paštas, nepageidaujami laiškai, šlamštas, brukalas,
        nevēlamais e-pasts, nevēlams e-pasts, rämpspost, rämps, uønskt e-post, uønsket,
        roskapostit, post sothach, e-bost sothach, sothach, dramhphost, turscar, gemorspos,
        gemors, barua taka, takataka, e-mail sampah, e-mel remeh, mel remeh, e-mel sarap,
        email rác, อีเมลขยะ, 垃圾電郵, 垃圾信件, 迷惑メールフォルダ, 스팸 메일함, 정크,
        البريد العشوائي, الرسائل العشوائية, البريد الإلكتروني غير الهام, بريد إلكتروني غير هام,
        البريد غير الهام, غير مرغوب فيه, דואר אלקטרוני זבל, هرزنامه, ایمیل ناخواسته, اسپام,
        سپام, जंक ईमेल, जंक मेल, रद्दी ईमेल, स्पैम, স্প্যাম, સ્પામ, ਸਪੈਮ, ஸ்பேம், స్పామ్,
        ಸ್ಪ್ಯಾಮ್, സ്പാം, አይፈለጌ መልዕክት, սպամ, լցոն, სპამი, қалаусыз пошта, қажетсіз пошта,
        lazımsız e-poçt, posta e padëshiruar, e-mail de lixo, ongewenst bericht,
        unerwünschte e-mail, nevyžádaná e-mailová pošta, nevyžiadaná e-mailová pošta""",
    Role.TRASH: """trash, bin, deleted, deleted items, deleted messages, deleted mail, trash can,
        recycle bin, rubbish bin, wastebin, wastebasket, çöp, papierkorb, gelöscht,
        gelöschte elemente, gelöschte objekte, corbeille, éléments supprimés, papelera,
        elementos eliminados, cestino, posta eliminata, lixeira, lixo, itens excluídos,
        itens eliminados, prullenbak, prullenmand, verwijderde items, papperskorg,
        papperskorgen, borttaget, papirkurv, slettet post, slettede elementer, roskakori,
        poistetut, kosz, elementy usunięte, koš, odstraněná pošta, kuka, törölt elemek,
        çöp kutusu, silinmiş öğeler, корзина, удаленные, кошик, κάδος απορριμμάτων, ゴミ箱,
        ごみ箱, 削除済みアイテム, 已删除, 已删除邮件, 垃圾桶, 垃圾箱, 휴지통, 지운 편지함,
        ถังขยะ, אשפה, المهملات, snippermandjie, مُهملات, сметніца, кошче, kest, paperera,
        molwuj, sbwriel, papjernik, απορρίμματα, kustutatud, zakarrontzia, jiskefet, bruscar,
        an sgudal, papeleira, smeće, աղբարկղ, tong sampah, rusl, ურნა, iḍuman, қоқыс шелегі,
        šiukšlinė, atkritne, sampah, søppel, chanaster da palpiri, coș de gunoi, odpadkový kôš,
        hedhurina, смеће, смітник, chiqitdon, thùng rác, 废件箱, elementi eliminati,
        elements suprimits, elementos borrados, itens apagados, borttagna objekt,
        borttagna meddelanden, slettede beskeder, sletta element, odstraněné položky,
        vymazané správy, elemente șterse, articole șterse, izbrisane stavke, izbrisano,
        izbrisani predmeti, smetnjak, otpad, избрисане ставке, отпад, изтрити елементи,
        изтрити, видалені, διαγραμμένα, διαγραμμένα στοιχεία, κάδος, panaikinti elementai,
        pašalinti elementai, šiukšliadėžė, izdzēstie vienumi, miskaste, kustutatud kirjad,
        kustutatud üksused, prügikast, eydd atriði, ezabatutakoak, eitemau wedi'u dileu,
        item terhapus, item dihapus, item dipadam, mục đã xóa, các mục đã xóa, รายการที่ถูกลบ,
        รายการที่ลบ, 已刪除項目, 刪除的郵件, 已刪除的郵件, 已删除项目, 回收站, פריטים שנמחקו,
        סל מיחזור, العناصر المحذوفة, سلة المهملات, موارد حذف شده, حذف شده‌ها, سطل زباله,
        کوڑے دان, हटाए गए आइटम, ट्रैश, बिन, कचरापेटी, ট্র্যাশ, ટ્રેશ, ਰੱਦੀ, நீக்கியவை, குப்பை,
        ట్రాష్, ಅನುಪಯುಕ್ತ, ട്രാഷ്, መጣያ, жойылғандар, zibil qutusu, tupio, asblik""",
    Role.DRAFTS: """drafts, draft, entwürfe, entwurf, brouillons, brouillon, borradores,
        borrador, bozze, rascunhos, concepten, utkast, kladder, luonnokset, wersje robocze,
        kopie robocze, szkice, koncepty, piszkozatok, taslaklar, черновики, чернетки, πρόχειρα,
        下書き, 草稿, 草稿箱, 임시보관함, ร่างจดหมาย, טיוטות, المسودات, onvoltooid, مسوّدات,
        чарнавікі, чернови, brouilhedoù, esborranys, jusamaj, drafftiau, nacerjenja, προσχέδια,
        mustandid, zirriborroak, konsepten, dréachtaí, dreachdan, skice, naćiski, սևագրեր,
        konsep, drög, წინასწარი, arewway, шимай қағаз, juodraščiai, melnraksti, draf, sbozs,
        mesaje nefinalizate, osnutki, skica, нацрти, ฉบับร่าง, qoralamalar, thư nháp, ciorne,
        nacrti, nedovršeno""",
    Role.SENT: """sent, sent mail, sent items, sent messages, outbox, unsent messages,
        gesendet, gesendete elemente, gesendete objekte, postausgang, envoyés, envoyé,
        messages envoyés, éléments envoyés, boîte d'envoi, enviados, enviado, enviadas,
        elementos enviados, itens enviados, e-mails enviados, bandeja de salida, inviata,
        inviati, posta inviata, verzonden, verzonden items, verzonden berichten, skickat,
        skickade, sendt, sendt post, sendte elementer, lähetetyt, wysłane, elementy wysłane,
        odeslané, odeslaná pošta, elküldött, elküldött elemek, gönderilmiş öğeler,
        gönderilmiş postalar, gönderilenler, отправленные, исходящие, надіслані, απεσταλμένα,
        送信済み, 送信済みメール, 送信済みアイテム, 送信済みトレイ, 已发送, 已发送邮件,
        已发邮件, 寄件備份, 보낸편지함, ส่งแล้ว, דואר יוצא, البريد المرسل, gestuur, مُرسَل,
        unvios fechos, адпраўленыя, изпратени писма, kaset, enviats, titaq, anfonwyd, pósłany,
        saadetud, bidalitakoak, ferstjoerd, seolta, am post cuirte, נשלח, poslana pošta,
        pósłane, ուղարկված, terkirim, გაგზავნილი, ttwaznen, жіберілген, išsiųsti laiškai,
        nosūtītie, dihantar, tramess, mesaje trimise, odoslaná pošta, poslano, të dërguar,
        послато, ที่ส่งแล้ว, gönderilmiş, jo‘natilgan, thư đã gửi, 已发送消息, uitkassie,
        صندوق الصادر, bandexa de salida, выходныя, изходяща кутия, boest kas,
        safata de sortida, rumolb'al elem, pošta k odeslání, blwch anfon, udbakke,
        wuchad posta, εξερχόμενα, saatmata, irteera-kutxa, lähtevät, messages en attente,
        postfek út, bosca amach, am bogsa a-mach, caixa de saída, odlazna pošta,
        wuchadna e-mejl, postázandó üzenetek, ելքային, kotak keluar, úthólf, posta in uscita,
        送信トレイ, გასაგზავნი, tirawt n tuffɣa, шығыс, 외부 편지함, siunčiami laiškai,
        izsūtne, peti keluar, utboks, postvak uit, wychodzące, posta sortida, de trimis,
        pošta na odoslanie, odhodna pošta, për dërgim, одлазно, utkorgen, กล่องขาออก,
        gönderilmemiş, вихідні, chiquvchi, thư chờ gửi, 发件箱, 寄件匣, elements enviats,
        mensagens enviadas, correo enviado, skickade objekt, skickade meddelanden,
        sendte element, sendte mails, lähetetyt viestit, odoslané, odoslané položky,
        elemente trimise, trimise, poslane stavke, poslata pošta, poslate stavke, poslato,
        послате ставке, изпратени, изпратени елементи, изпратена поща, испратено,
        надіслані листи, σταλθέντα, išsiųsta, išsiųstieji, išsiųsti elementai, nosūtītās ziņas,
        nosūtītie vienumi, nosūtītās vēstules, saadetud kirjad, saadetud üksused,
        sendur póstur, send atriði, elküldött levelek, elküldöttek, item terkirim,
        surat terkirim, item dihantar, mel dihantar, đã gửi, mục đã gửi, các mục đã gửi,
        รายการที่ถูกส่ง, รายการที่ส่ง, จดหมายที่ส่งแล้ว, 已傳送郵件, 已寄郵件, פריטים שנשלחו, נשלחו,
        דואר שנשלח, العناصر المرسلة, المرسلة, موارد ارسال شده, ارسال شده, بھیجے گئے,
        भेजे गए आइटम, भेजे गए, भेजी गई मेल, प्रेषित, पाठवलेले, প্রেরিত, મોકલેલા, ਭੇਜੇ,
        அனுப்பியவை, పంపినవి, ಕಳುಹಿಸಲಾದ, അയച്ചവ, የተላኩ, жіберілгендер, göndərilənlər,
        zilizotumwa, naipadala, gestuurde pos, odesláno, wysłano, elküldve, gönderildi,
        gönderilen, отправлено, надіслано, изпратено, послано, trimis, lähetetty, nosūtīts,
        inviato, enviada, enviat, sendte, 已傳送, 已寄出""",
    Role.OTHER: """chat, chats, templates, vorlagen, modèles, plantillas, notes, feeds,
        rss feeds, calendar, contacts, tasks, journal, sync issues, conversation history""",
    Role.INBOX: """inbox, posteingang, boîte de réception, courrier entrant,
        bandeja de entrada, recibidos, posta in arrivo, caixa de entrada, postvak in, inkorg,
        inkorgen, indbakke, innboks, saapuneet, odebrane, skrzynka odbiorcza, doručená pošta,
        beérkező levelek, gelen kutusu, входящие, вхідні, εισερχόμενα, 受信トレイ, 受信箱,
        收件箱, 收件匣, 받은편지함, กล่องจดหมาย, דואר נכנס, البريد الوارد, inkassie,
        صندوق الوارد, bandexa d'entrada, уваходныя, входяща папка, boest degemer,
        safata d'entrada, molb'äl, blwch derbyn, dochad posta, saabuvad, sarrera-ontzia,
        postfek yn, bosca isteach, am bogsa a-steach, תיבת דואר נכנס, primljena pošta,
        dochadna e-mejl, beérkezett üzenetek, մուտքային, kotak masuk, innhólf, მიღებული,
        tabwaṭ, кіріс, gauti laiškai, iesūtne, peti masuk, posta entrada, mesaje primite,
        doručené, prejeto, të marrë, долазно, กล่องขาเข้า, kiruvchi xabarlar, hộp thư""",
    Role.ARCHIVE: """archive, archives, archived, archiv, archiviert, archivé, archivo,
        archivados, archivio, arquivo, arquivo morto, archief, arkiv, arkisto, archiwum, arşiv,
        архив, アーカイブ, 归档, 封存, ham, not spam, no spam, non-spam, not junk""",
    Role.ALL: """all mail, alle nachrichten, tous les messages, todos, tutti i messaggi,
        todos os e-mails, alle e-mail, wszystkie, вся почта, すべてのメール, 所有邮件""",
}
_SUSPECT = re.compile(r"spam|junk|quarant|phish|scam|virus|unsure|suspect|suspici|спам|迷惑|垃圾")
# Other names this short are also acronyms or other words, once their accents and case are gone.
_SHORT = re.compile(r"(?!bin|bulk|chat|ham|junk|kosz|lixo|sent|spam)[a-z]{1,4}|ramps")


def _key(name: str) -> str:
    """Return only the letters, without case or accents, so "Junk E-mail" matches "junk_email"."""
    return "".join(filter(str.isalpha, unicodedata.normalize("NFKD", name.casefold())))


@lru_cache(maxsize=1)
def _roles() -> dict[str, tuple[str, Role]]:
    """Return each known name with its role, by its key."""
    listed = ((name.strip(), role) for role, names in _NAMES.items() for name in names.split(","))
    return {_key(name): (name, role) for name, role in listed}


def _is_spelled_as(name: str, known: str) -> bool:
    """Return whether it is that very word, as "Çöp" and "Kuka 2025" are, but not COP28 or KUKA."""
    word = re.sub(r"[ _-]+\d+$", "", unicodedata.normalize("NFC", name.strip()))
    return word.lower() == known and not (word.isascii() and word.isupper())


@lru_cache(maxsize=4096)
def role_of_name(name: str) -> Role:
    """Return the role that one name stands for."""
    key = _key(name)
    known, role = _roles().get(key, ("", None))
    if role and (not _SHORT.fullmatch(key) or _is_spelled_as(name, known)):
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
