const collator = new Intl.Collator(undefined, { numeric: true });

function sortBy(heading) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = sign === 1 ? "ascending" : "descending";

  // A name's cell has more in it than the name.
  const text = (row) => (row.cells[heading.cellIndex].firstElementChild ?? row.cells[heading.cellIndex]).textContent;
  const compare = heading.classList.contains("figure") ? (a, b) => parseFloat(a) - parseFloat(b) : collator.compare;
  const body = heading.closest("table").tBodies[0];
  // Empty cells go last in either direction.
  body.append(...[...body.rows].sort((a, b) => !text(a) - !text(b) || sign * compare(text(a), text(b))));
  heading.closest(".scroll").scrollTop = 0;
}

for (const button of document.querySelectorAll("th button")) {
  button.addEventListener("click", () => sortBy(button.parentNode));
}
