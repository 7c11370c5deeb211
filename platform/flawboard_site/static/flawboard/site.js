// The viewer's time zone, and filters that apply as soon as they change.
const OWN_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;
const savedZone = decodeURIComponent(document.cookie.match(/(?:^|; )zone=([^;]*)/)?.[1] ?? "");
const saveZone = (zone) => (document.cookie = `zone=${encodeURIComponent(zone)}; path=/; max-age=31536000; samesite=lax`);

if (!savedZone) {
  // The server wrote this first page in UTC.
  saveZone(OWN_ZONE);
  const style = { day: "numeric", month: "short", year: "numeric", hour: "2-digit", minute: "2-digit", timeZoneName: "short" };
  for (const time of document.querySelectorAll("time")) time.textContent = new Date(time.dateTime).toLocaleString("en-GB", style);
}

const zones = document.querySelector("#zone");
if (OWN_ZONE !== "UTC") zones.prepend(new Option(OWN_ZONE, OWN_ZONE));
zones.value = savedZone || OWN_ZONE;
zones.addEventListener("change", () => {
  saveZone(zones.value);
  sessionStorage.typed = JSON.stringify(typed);
  location.assign(location.pathname + location.search);
});

// What was typed into a form outlasts that reload.
const typed = JSON.parse(sessionStorage.typed ?? "{}");
const holder = (field) => (field.type === "checkbox" ? "checked" : "value");
delete sessionStorage.typed;
for (const field of document.querySelectorAll(".field [id]:not([type=file], [type=password])")) {
  if (field.id in typed) field[holder(field)] = typed[field.id];
  field.addEventListener("input", () => (typed[field.id] = field[holder(field)]));
}

let pending;
document.addEventListener("change", ({ target }) => {
  const form = target.closest("form[data-live]");
  clearTimeout(pending);
  // A date changes with each digit that is typed.
  if (form) pending = setTimeout(() => form.checkValidity() && form.submit(), target.type === "date" ? 1000 : 0);
});

// The second half of a double click may land on the next page, where another row's button has moved under the pointer.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form[method=post] button")) event.preventDefault();
});

// Choices that follow another field's, as a track's metrics follow its task.
function offerChoices() {
  for (const select of document.querySelectorAll("select:has(optgroup[data-field])")) {
    const chosen = select.value;
    for (const group of select.querySelectorAll("optgroup")) {
      group.hidden = group.disabled = select.form.elements[group.dataset.field].value !== group.dataset.value;
    }
    const offered = [...select.options].filter((option) => !option.parentElement.disabled);
    (offered.find((option) => option.value === chosen) ?? offered[0]).selected = true;
  }
}
document.addEventListener("change", offerChoices);
addEventListener("pageshow", offerChoices);
