// An HTTP server that builds a table by string concatenation. docs/examples/node-table.md profiles it.
// Usage: node server.js [PORT]
'use strict';

const http = require('http');

const products = Array.from({ length: 2000 }, (_, id) => ({
  id,
  name: `Widget <${id}> & sons`,
  cents: (id * 7919) % 100000,
}));

function escapeHtml(text) {
  return text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
}

function formatPrice(cents) {
  return (cents / 100).toFixed(2);
}

function renderRow(product) {
  let row = '<tr>';
  row += '<td>' + product.id + '</td>';
  row += '<td>' + escapeHtml(product.name) + '</td>';
  row += '<td>' + formatPrice(product.cents) + '</td>';
  return row + '</tr>';
}

function buildTable() {
  let html = '<table>';
  for (const product of products) html += renderRow(product);
  return html + '</table>';
}

function handleRequest(request, response) {
  response.setHeader('Content-Type', 'text/html');
  response.end(buildTable());
}

const server = http.createServer(handleRequest);
server.listen(Number(process.argv[2] ?? 3000), '127.0.0.1', () => {
  console.log(`http://127.0.0.1:${server.address().port}/`);
});
process.on('SIGINT', () => process.exit());
