"""Writing a guard in the lab, and a stranger's code."""

import base64

from playwright.sync_api import expect

from stability.lab import saved
from stability.training.corpus import Corpus, alice
from stability.training.plan import Plan
from stability.training.settings import Settings
from tests.browser.hosting import serve
from tests.browser.test_lab import lab_at
from tests.browser.using import control, drawn, press, readout, repeat, widget
from tests.training.test_own_guard import hook

ADD = "Add it at this step, and run"
ENDLESS = hook("while True: pass\n    return x")
# Each way that a worker has of making a request; the kept texts; then markup that leads away.
CALLING_OUT = """
import js
from stability.markup import Html
from stability.widgets.lab import charts, view

for attempt in (
    "fetch(URL, {mode: 'no-cors'})",
    "new Promise(() => { const r = new XMLHttpRequest(); r.open('GET', URL, false); r.send() })",
    "import(URL)",
    "new Promise((_, no) => { new WebSocket(URL.replace('http', 'ws')).onerror = no })",
    "new Promise((_, no) => { new EventSource(URL).onerror = no })",
    "new Promise((_, no) => { new Worker(location.origin + '/project/lab/').onerror = no })",
):
    js.eval("globalThis.refused ??= 0")
    js.eval(f"(URL => {attempt})('ELSEWHERE').catch(() => refused++)")
js.eval('''
    const real = Object.getOwnPropertyDescriptor(WorkerGlobalScope.prototype, "indexedDB").get;
    real.call(self).open("stability").onsuccess = ({ target: { result } }) => {
        result.transaction("lab").objectStore("lab").get("texts").onsuccess = ({ target }) => {
            const plain = (part) => part.byteLength ? new TextDecoder().decode(part) : part;
            globalThis.stored = target.result.map((text) => Object.values(text).map(plain).join());
        };
    };
''')
del js  # It could not be kept for going back.
LINK = "<a href='ELSEWHERE'>Here</a>"

def caption(*_, **__):
    import js
    stored = list(getattr(js, "stored", []))
    legible = sum(secret in text for text in stored for secret in SECRETS)
    return Html(
        f"Refused {js.refused}; {len(stored)} texts, {legible} legible. {LINK}<svg>{LINK}</svg>"
        "<img src='ELSEWHERE' onerror=\\"location='ELSEWHERE'\\"><math href='ELSEWHERE'>x</math>"
        "<meta http-equiv=refresh content='0;url=ELSEWHERE'>"
    )

view.caption = caption
charts.MEASURES["rate"] = charts.Measure(LINK, LINK, LINK)

def on_gradient(gradient, context):
    return gradient
"""
KEEP_AS_RELEASED = """(texts) => new Promise((done) => {
    const opening = indexedDB.open("stability");
    opening.onupgradeneeded = () => opening.result.createObjectStore("lab").put(texts, "texts");
    opening.onsuccess = () => done(opening.result.close());
})"""


def test_writing_a_guard_through_a_mistake_and_an_endless_loop(visit):
    asked = []
    page = visit(
        lab_at(30, 1),
        before=lambda page: page.context.on("request", lambda r: asked.append(r.url)),
    )
    lab = widget(page, "lab", "live")
    assert not [url for url in asked if "editor.js" in url]
    lab.get_by_text("Write your own guard").click()
    editor = control(lab, "guard_code")
    editor.fill(hook("return np.median(y)"))
    press(lab, ADD)
    expect(lab.locator(".mistake")).to_contain_text("line 4, “return np.median(y)”. NameError")
    expect(lab.locator(".editor mark")).to_have_text("4")

    editor.fill(hook("x *= 2"))
    press(lab, ADD)
    expect(lab.locator(".mistake")).to_contain_text("on_gradient has no return")
    expect(lab.locator(".editor mark")).to_have_text("3")

    editor.fill(hook("return [np.empty(10**7) for _ in range(200)]"))
    press(lab, ADD)
    expect(lab.locator(".mistake")).to_contain_text("it ran out of memory")

    editor.fill(ENDLESS)
    press(lab, ADD)
    press(lab, "Stop it")
    expect(lab.locator(".hung")).to_be_hidden()
    expect(lab).to_have_attribute("data-state", "live")
    expect(readout(lab, "step")).to_have_text("step 1")
    expect(editor).to_have_value(ENDLESS)

    assert not [url for url in asked if "numpy-extras" in url]
    editor.fill(
        hook("context.log(middle=np.median(x)); return x + np.random.normal(0, 1e-3, x.shape)")
    )
    press(lab, ADD)
    expect(lab.locator(".caption")).to_contain_text("Step 30")
    lab.locator("[data-large=guard_middle]").click()
    expect(drawn(lab, "chart")).to_contain_text("Guard middle")
    expect(lab.locator(".events")).to_contain_text("from step 1")

    draft = editor.input_value()
    press(lab, "Limit the update")
    expect(editor).not_to_have_value(draft)
    press(lab, "Back to your code")
    expect(editor).to_have_value(draft)
    editor.fill(hook("return x if context.step < 2 else 1 / 0"))
    press(lab, "Try it on ten seeds")
    expect(lab.get_by_role("alert")).to_contain_text("The sweep has stopped: ")
    expect(lab.locator("[data-drawer=guard] .study")).to_contain_text("of 20 runs. Stopped.")
    expect(lab.locator("[data-slot=sweep_guards]")).to_contain_text("Clipping alone")

    page.reload()
    expect(lab.locator(".consent pre")).to_contain_text("np.random.normal")
    lab.get_by_text("Write your own guard").click()
    expect(editor).to_have_value(hook("return x if context.step < 2 else 1 / 0"))


def test_a_strangers_code_waits_and_then_reaches_no_other_origin_or_text(
    visit, address, faults, tmp_path
):
    faults["nothing"] = "missing"  # The browser logs each refusal as an error.
    own, other = (Corpus(alice().text[start : start + 2000]) for start in (0, 2000))
    kept = [
        {"digest": text.digest, "base64": base64.b64encode(text.text.encode()).decode()}
        for text in (own, other)
    ]

    def link_to(plan, text):
        branches = {"A": saved.SavedBranch(plan, 10)}
        experiment = saved.SavedExperiment(branches, text_digest=text.digest)
        return f"{address}lab/#{saved.to_link(experiment)}"

    arrived = []
    with serve(tmp_path, asked=arrived) as elsewhere:
        # The server does hear a page that has no policy.
        page = visit("hosting/", foreign=elsewhere)
        page.evaluate("url => fetch(url, {mode: 'no-cors'})", elsewhere)
        assert arrived
        arrived.clear()
        page.evaluate(KEEP_AS_RELEASED, kept)

        secrets = repr([other.digest, kept[1]["base64"][:40]])
        code = CALLING_OUT.replace("ELSEWHERE", elsewhere).replace("SECRETS", secrets)
        page.goto(link_to(Plan(Settings(steps=30)).guarded(0, code), own))
        lab = widget(page, "lab", "live")
        caption = lab.locator(".caption")
        expect(lab.locator(".consent pre")).to_contain_text("import js")
        expect(caption).to_be_hidden()
        press(lab, "Run this code")
        tile = lab.locator("[data-large=rate]")
        repeat(tile.click, lambda: "Refused 6; 2 texts" in caption.text_content())
        tile.click()
        expect(caption).to_contain_text("0 legible")
        expect(drawn(lab, "chart").locator(".gtitle")).to_contain_text("<a href=")
        leading_away = ":is(a, img, meta, [*|href], [onerror])"
        count = "(lab, kinds) => lab.querySelectorAll(`[data-slot] ${kinds}`).length"
        assert lab.evaluate(count, leading_away) == 0
        assert arrived == []

        page.goto(link_to(Plan(Settings(steps=30)), other))
        expect(lab.locator("[data-slot=text_in_use]")).to_contain_text(other.text[:20])
