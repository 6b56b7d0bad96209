"""What matters in a log, in order: money spent, money lost and why, and what would be cheaper."""

from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal

from rich.text import Text

from warmwire.adapters.observe.explain.findings import Findings, JudgedCall
from warmwire.adapters.observe.explain.remedies import LEAST_SHARE, bills_by_way
from warmwire.adapters.observe.explain.totals import UNDATED, LogTotals
from warmwire.cli.display import money, say, tokens
from warmwire.cli.explain import page, picture
from warmwire.cli.explain.page import duration, moment
from warmwire.domain.cache.report import CacheReport
from warmwire.domain.text import counted, one_line

_MODELS_NAMED = 4
_MEANINGS = {
    "changed": "the prompt was edited",
    "declared": "changed on purpose",
    "expired": "idle for too long",
    "rewound": "the history went back",
    "stopped": "caching had no effect",
    "switched": "the model was switched",
    "unexplained": "the log does not say",
    "vendor": "the vendor read less",
}


def print_overview(findings: Findings, *, title: str = "", notes: Sequence[str] = ()) -> None:
    """`notes` are the caller's own."""
    logs, totals = findings.logs, findings.totals
    _print_title(title or _title_of(findings), totals)
    _print_headline(totals)
    if totals.misses:
        _print_causes(totals)
        _print_costliest(findings, with_files=len(findings.files) > 1)
    _print_alternatives(totals)
    picture.print_conversations(findings)
    omissions = (f"{clause[0].upper()}{clause[1:]}." for clause in logs.omissions())
    if all_notes := [*_notes(findings), *omissions, *notes]:
        say("")
    for note in all_notes:
        page.sentence(note, "dim", indent=0)


def _title_of(findings: Findings) -> str:
    if len(files := findings.files) == 1:
        ((path, format),) = files
        return f"{page.ending(path.name, 50)}: {format.name}"
    kinds = Counter(format.name for _, format in files)
    return ", ".join(counted(count, kind) for kind, count in kinds.items())


def _print_title(title: str, totals: LogTotals) -> None:
    page.sentence(title, "bold", indent=0)
    span = ""
    if totals.first_at <= totals.last_at:
        first, last = moment(totals.first_at), moment(totals.last_at)
        until = "" if first == last else f" to {last.removeprefix(first[:11])}"
        span = f", {first}{until} UTC"
    calls = counted(totals.calls, "call")
    if totals.refreshes:
        calls += f" and {counted(totals.refreshes, 'refresh', 'es')}"
    conversations = counted(totals.conversations, "conversation")
    page.sentence(f"{calls} in {conversations}{span}", indent=0)


def _print_headline(totals: LogTotals) -> None:
    summary, usage = totals.summary, totals.summary.usage
    spent = Text("unknown")
    if summary.cost is not None:
        spent = Text.assemble((str(summary.bill), "bold"))
        spent += " at list price" if totals.subscription else ""
        if summary.unpriced_calls:
            spent += f", with {counted(summary.unpriced_calls, 'call')} not fully priced"
    share = "" if summary.hit_ratio is None else f" ({summary.hit_ratio:.0%} from the cache)"
    bound = "at least " if summary.uncounted_calls or totals.unread else ""
    counts = (
        f"{bound}{tokens(usage.input_tokens)} in{share}, {bound}{tokens(usage.output_tokens)} out"
    )
    if bound and not totals.has_token_counts:
        counts = "unknown"
    say("")
    page.columns([("Spent", spent), ("Lost", _loss(totals)), ("Tokens", counts)], "<<")


def _loss(totals: LogTotals) -> Text:
    summary = totals.summary
    if not totals.has_token_counts:
        return Text("unknown, as no call could be judged")
    if totals.never_cached and not totals.misses:
        return Text(f"no misses, but {counted(totals.never_cached, 'call')} used no cache", "red")
    if totals.without_usage and not totals.misses:
        return Text(f"no misses, but {counted(totals.without_usage, 'call')} could not be judged")
    if totals.unread and not totals.misses:
        return Text("no misses in what could be read")
    if not totals.misses:
        return Text("nothing to cache misses", "green")
    misses = f" in {counted(totals.misses.total(), 'cache miss', 'es')}"
    if not (summary.lost and summary.cost):
        return Text.assemble((counted(totals.lost_tokens.total(), "token"), "bold red"), misses)
    lost = totals.loss
    spending = "spending" if summary.bill.is_whole else "known spending"
    share = f", {lost.known / summary.cost:.0%} of the {spending}"
    return Text.assemble((str(lost), "bold red"), misses, share)


def _print_causes(totals: LogTotals) -> None:
    misses, lost, lost_tokens = totals.misses, totals.summary.lost, totals.lost_tokens
    causes = sorted(misses, key=lambda cause: (-lost.get(cause, 0), -lost_tokens[cause]))
    rows = [
        (
            cause,
            Text(money(lost.get(cause)) if lost else "", "red"),
            counted(lost_tokens[cause], "token"),
            counted(misses[cause], "miss", "es"),
            Text(_MEANINGS.get(cause, ""), "dim"),
        )
        for cause in causes
    ]
    page.heading("Lost by cause")
    page.columns(rows, "<>><<")


def _print_costliest(findings: Findings, *, with_files: bool) -> None:
    totals = findings.totals
    page.heading("Costliest misses")
    for turn, report in findings.costliest:
        price = "" if report.lost_cost is None else f"{money(report.lost_cost)}, "
        loss = f"{price}{tokens(report.lost_tokens)} tokens"
        page.line(
            (f"  Turn {turn.number}", "bold"),
            f": {report.cause}, ",
            (loss, "red"),
            (f"  {moment(turn.sent_at)}" if turn.sent_at > UNDATED else "", "dim"),
        )
        page.sentence(_why(turn, report), indent=4)
        if report.offset is not None:
            for label, text in (("before:", report.before), ("after: ", report.after)):
                say(f"    {label} {text!r}"[: page.width()])
        if turn.cached_tokens > (size := turn.usage.input_tokens or 0):
            missed = f"It missed an entry of {turn.cached_tokens:,} tokens"
            page.sentence(f"{missed}, with a prompt of only {size:,}.", indent=4)
        if with_files:
            say(f"    Turn {turn.number_in_file} of {page.ending(turn.file, 56)}", "dim")
    if more := totals.misses.total() - totals.small_misses - len(findings.costliest):
        listed = sum(report.lost_cost or 0 for _, report in findings.costliest)
        rest = totals.loss.known - listed - totals.small_loss
        amount = f": {money(rest)} in all" if rest else ""
        page.sentence(f"{counted(more, 'more miss', 'es')}{amount}", "dim")
    if totals.small_misses:
        small = counted(totals.small_misses, "miss", "es")
        page.sentence(f"{small} of less than a cent: {money(totals.small_loss)} in all", "dim")


def _why(turn: JudgedCall, report: CacheReport) -> str:
    pause, lifetime = duration(turn.pause), duration(turn.lifetime or 0)
    if report.cause == "expired" and turn.lifetime and turn.pause > turn.lifetime:
        return f"Idle for {pause}, and the cache lasts {lifetime}."
    if report.cause == "expired" and not turn.promised:
        return f"Idle for {pause}, which this cache often does not outlast."
    if report.cause == "unexplained" and turn.promised:
        return f"Only {pause} into a lifetime of {lifetime}, and with no compaction."
    if report.cause == "unexplained":
        return f"Idle for {pause}. This cache promises no lifetime, and can miss at any time."
    # What follows the semicolon is advice for callers of warmwire, which --turns shows.
    finding = report.reason.partition("; ")[0]
    starts_with_path = report.path and finding.startswith(report.path)
    return f"{finding if starts_with_path else finding[:1].upper() + finding[1:]}."


def _print_alternatives(totals: LogTotals) -> None:
    advice, as_logged = totals.summary.advice, totals.bill_as_logged
    offered = bills_by_way(totals.by_agent) if advice else {}
    bills = {way: bill for way, bill in offered.items() if getattr(advice, way) is not None}
    if not (advice and as_logged and bills):
        return
    names = {"short": "the short lifetime", "long": "the long lifetime"}
    if len(totals.lifetimes) == 1:
        for way, seconds in zip(names, next(iter(totals.lifetimes)), strict=True):
            names[way] += f" ({duration(seconds or 0)})"
    names["keep_warm"] = "the short one, kept warm"
    cheapest = min(bills, key=lambda way: bills[way])
    best = cheapest if bills[cheapest] <= as_logged * (1 - LEAST_SHARE) else None
    in_use = advice.current if bills.get(advice.current or "") == as_logged else None
    rows = [] if in_use else [("as in this log", money(as_logged), Text())]
    for way, bill in bills.items():
        remark = Text("as in this log") if way == in_use else _difference(bill, as_logged)
        if way == best:
            remark = Text(f"{remark}, saving {money(as_logged - bill)}", "bold green")
        rows.append((names[way], money(bill), remark))
    title = "What would have been cheaper" if best else "No other lifetime would have been cheaper"
    page.heading(f"{title} (input only, estimated)")
    page.columns(rows, "<><")


def _difference(bill: Decimal, as_logged: Decimal) -> Text:
    share = abs(bill - as_logged) / as_logged
    if share < LEAST_SHARE:
        return Text("the same")
    return Text(f"{share:.0%} {'less' if bill < as_logged else 'more'}")


def _notes(findings: Findings) -> Iterator[str]:
    totals = findings.totals
    if "unexplained" in totals.misses:
        yield (
            "A transcript holds no requests. A fuller log, such as a HAR file, "
            "would show what changed in an unexplained miss, if anything did."
        )
    if totals.counted_early:
        yield (
            f"The log took the counts of {counted(totals.counted_early, 'call')} before the "
            "reply ended, so more may have been paid."
        )
    if totals.never_cached and totals.misses:
        yield f"{counted(totals.never_cached, 'call')} could have used a cache and did not."
    if unpriced := totals.unpriced:
        names = [one_line(name, 60) for name, _ in unpriced.most_common(_MODELS_NAMED)]
        more = f" and {len(unpriced) - len(names)} more" if len(unpriced) > len(names) else ""
        yield (
            f"There is no known price for {', '.join(names)}{more}. Prices come from "
            "models.dev, or from vendors.VENDOR.models in the settings."
        )
        if reason := findings.why_no_catalogue:
            yield f"Only the package's copy of the catalogue was read, as {reason}."
    if totals.without_usage:
        yield f"The log holds no token counts for {counted(totals.without_usage, 'call')}."
    if failures := totals.failures:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in failures.most_common())
        yield f"{counted(failures.total(), 'call')} failed: {kinds}."
