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
  location.reload();
});

document.addEventListener("change", (event) => event.target.closest("form[data-live]")?.requestSubmit());
