// site.py puts this in front of sw.js. `files` gives each path's hash.
declare const RELEASE: { id: string; files: Record<string, string> };
