// Usage: node speedscope_import.js SPEEDSCOPE_PACKAGE FILE
// Opens a file with speedscope's own importer, and prints each profile's name and self weights as JSON.
'use strict';

const fs = require('fs');
const vm = require('vm');

const [speedscope, file] = process.argv.slice(2);
const release = `${speedscope}/dist/release`;
const quiet = { log() {}, warn() {}, error() {} };
const page = vm.createContext({ TextDecoder, console: quiet, setTimeout });

// The first bundle registers its modules and then starts the page, which fails here for want of a browser.
const bundle = (start) => fs.readdirSync(release).find((name) => name.startsWith(start) && name.endsWith('.js'));
const load = (start) => vm.runInContext(fs.readFileSync(`${release}/${bundle(start)}`, 'utf8'), page);
try {
  load('speedscope.');
} catch {
  // The page needs a browser to start, but its modules are registered by then.
}
load('import.');

const { modules } = page.parcelRequire;
const id = Object.keys(modules).find((each) => `${modules[each][0]}`.includes('exports.importProfileGroupFromText='));
const importer = page.parcelRequire(id);
importer.importProfileGroupFromText(file, fs.readFileSync(file, 'utf8')).then(({ profiles }) => {
  const results = profiles.map((profile) => {
    const self = {};
    profile.forEachFrame((frame) => {
      if (frame.getSelfWeight() > 0) self[frame.name] = (self[frame.name] || 0) + frame.getSelfWeight();
    });
    return { name: profile.getName(), unit: profile.getWeightUnit(), self };
  });
  console.log(JSON.stringify(results));
});
