"""What people do in a browser."""

import base64

from playwright.sync_api import expect

PASSWORD = "a long enough password"
DROP = """(input, [name, content]) => {
    const carried = new DataTransfer();
    carried.items.add(new File([Uint8Array.from(atob(content), (letter) => letter.charCodeAt(0))], name));
    input.dispatchEvent(new DragEvent("dragenter", { dataTransfer: carried }));
    input.files = carried.files;
    for (const kind of ["drop", "change"]) input.dispatchEvent(new Event(kind, { bubbles: true }));
}"""
CUT_OFF = """async () => {
    await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
    const width = document.documentElement.clientWidth;
    const exempt = "svg *, pre *, .matrix, .matrix *, .unseen, .skip, select *";
    const mayScroll = "pre, textarea, input, .table:has(.matrix)";
    const isCut = (element) => {
        const style = getComputedStyle(element);
        const clips = style.overflowX !== "visible" && style.textOverflow !== "ellipsis" && !element.matches(mayScroll);
        const { left, right } = element.getBoundingClientRect();
        return left < -1 || right > width + 1 || (clips && element.scrollWidth > element.clientWidth + 1);
    };
    const shown = [...document.querySelectorAll(`body :not(${exempt})`)].filter((element) => element.checkVisibility());
    const cut = document.documentElement.scrollWidth > width ? [document.body] : [];
    return [...shown.filter(isCut), ...cut].slice(0, 3).map((element) => element.outerHTML.slice(0, 120));
}"""


def sign_up(page, name):
    page.goto("/accounts/signup/")
    for field, value in {"username": name, "password1": PASSWORD, "password2": PASSWORD}.items():
        page.fill(f"[name={field}]", value)
    page.click("[type=submit]")
    expect(page.get_by_role("link", name=name, exact=True)).to_be_visible()
    return page


def follow(page, name, within=None):
    (within or page).get_by_role("link", name=name, exact=True).last.click()
    page.wait_for_load_state()  # Its scripts must be listening before anything is typed or chosen.


def fill_in(page, fields):
    """A field goes by its name, or by its id after a #."""
    for name, value in fields.items():
        field = page.locator(name if name.startswith("#") else f"[name='{name}']").last
        kind = field.evaluate("field => field.type")
        if kind in ("checkbox", "radio"):
            field.set_checked(value)
        elif kind == "select-one":
            field.select_option(value)
        elif kind == "file":
            field.set_input_files(value)
        else:
            field.fill(str(value))


def send(page, button, **fields):
    fill_in(page, fields)
    page.get_by_role("button", name=button, exact=True).click()


def submit(page, track, file, status="scored", purpose="entry"):
    """Drop a file on the track's page, and watch its status arrive without a reload."""
    page.goto(f"{track}submissions/new/")
    page.locator(".drop input").evaluate(DROP, [file.name, base64.b64encode(file.read_bytes()).decode()])
    expect(page.locator(".drop strong")).to_contain_text(file.name)
    page.check(f"[value={purpose}]")
    send(page, "Submit")
    expect(page.locator("#status")).to_have_text(status)


def teams_on(page, address):
    page.goto(address)
    names = page.locator("#board tbody th").all_inner_texts()
    return [name.split("\n")[0].strip().removesuffix(" tied with leader").removesuffix(" you") for name in names]


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach((details) => (details.open = true))")


def cut_off(page):
    """What reaches past the window, or hides part of itself. Only code, matrices and typed text may scroll sideways."""
    return page.evaluate(CUT_OFF)
