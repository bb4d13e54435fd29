// site.py puts this in front of sw.js.
declare const RELEASE: { id: string; files: string[] };
