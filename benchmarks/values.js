// Numbers and dates as ICU writes them, for values.py: node values.js LOCALE...
process.env.TZ = "UTC";
const cases = [];
let seed = 1;
const random = (below) => (seed = (seed * 48271) % 2147483647) % below;

for (const locale of Intl.NumberFormat.supportedLocalesOf(process.argv.slice(2))) {
  const add = (style, type, text, value) => cases.push({ locale, style, type, text, value: String(value) });
  const number = (style, options, value, shown = value) =>
    add(style, "decimal", new Intl.NumberFormat(locale, options).format(value), shown);
  const amount = () => (100 + random(10 ** (3 + random(6)))) / 100;
  const currency = () => ["USD", "EUR", "CHF", "INR", "BRL", "SEK", "PLN", "ZAR"][random(8)];
  const native = new Intl.Locale(locale).numberingSystems[0];

  for (const sign of [1, -1]) {
    number("plain", {}, sign * amount());
    number("plain", {}, sign * (1000 + random(99000)));
    number("digits", { numberingSystem: native === "latn" ? "deva" : "latn" }, sign * amount());
    number("currency", { style: "currency", currency: currency() }, sign * amount());
    for (const currencyDisplay of ["code", "narrowSymbol", "name"])
      number("currency", { style: "currency", currency: currency(), currencyDisplay }, sign * amount());
    number("accounting", { style: "currency", currency: currency(), currencySign: "accounting" }, sign * amount());
    const percent = sign * (1 + random(98));
    number("percent", { style: "percent" }, percent / 100, percent);
  }
  for (const unit of ["kilogram", "meter", "hour"])
    number("unit", { style: "unit", unit, unitDisplay: random(2) ? "long" : "short" }, 11 + random(80));
  for (const zeros of [3, 5, 8]) {
    const value = (11 + random(88)) * 10 ** zeros;
    for (const compactDisplay of ["short", "long"]) number("compact", { notation: "compact", compactDisplay }, value);
  }
  number("compact", { notation: "compact", style: "currency", currency: currency() }, -(11 + random(88)) * 1e5);

  const moment = (style, type, options) => {
    const at = new Date(Date.UTC(2001 + random(29), random(12), 1 + random(28), random(24), random(60)));
    const length = type === "date" ? 10 : options.timeZone ? 24 : 16;
    add(style, type, new Intl.DateTimeFormat(locale, options).format(at), at.toISOString().slice(0, length));
  };
  const day = { year: "numeric", month: "long", day: "numeric" };
  moment("date", "date", {});
  for (const dateStyle of ["short", "medium", "long", "full"]) {
    moment("date", "date", { dateStyle });
    moment("time", "datetime", { dateStyle, timeStyle: "short" });
  }
  moment("day period", "datetime", { ...day, hour: "numeric", minute: "2-digit", hour12: true });
  moment("day period", "datetime", { ...day, hour: "numeric", minute: "2-digit", hour12: true, dayPeriod: "short" });
  moment("zone", "datetime", { dateStyle: "long", timeStyle: "long", timeZone: "Asia/Kolkata" });
  moment("calendar", "date", { dateStyle: "long", calendar: ["buddhist", "japanese", "persian", "islamic", "roc"][random(5)] });
}
console.log(JSON.stringify(cases));
