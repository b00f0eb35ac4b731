export function make() {
  const brand = {name: "Acme", country: "NO"};
  return {
    product: {id: 7, name: "Émile's \"best\" </script> rake 😀", price: 12.5, label: "$5 off", code: "$L1", stock: null, sale: true,
      tags: ["a", "b"], brand, description: "Ünï 😀 line\n1:[\"x\"]\n".repeat(80)},
    related: [{id: 8, price: -3, brand}, {id: 9, price: 0, brand}],
  };
}
export function rich() {
  const loop = {name: "loop"}; loop.self = loop;
  return {date: new Date("2026-03-04T05:06:07Z"), big: BigInt("12345678901234567890"), set: new Set([1, 2]), map: new Map([["k", {v: 1}], ["j", 2]]),
    missing: undefined, infinite: Infinity, zero: -0, loop};
}
