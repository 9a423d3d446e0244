"""The sink that writes XMP sidecars, and XMP inside photo files.

- An existing sidecar keeps develop settings, masks, faces and unknown XML, and is saved as UTF-8.
- A new sidecar starts with the XMP of the photo and of its other sidecar, and with its IPTC,
  caption and copyright. It gets the photo's permissions. Exif text that is not UTF-8 is omitted,
  with a warning.
- Two photos with one stem each get `x.ext.xmp`. An `x.xmp` that both would read is never written.
- A sidecar whose name differs in case (`x.XMP`) is skipped on a case-sensitive file system, where
  apps would not find it. A symbolic link is followed only to a file inside the directory.
- A file that changed after the preview gets the previewed change, or is skipped if it needs more.
- `.txt` tag files are never changed. One that lists a removed keyword is reported.
- `embed` changes only the XMP packet and the offsets that depend on it, and removes a keyword from
  the IPTC of a JPEG or TIFF too. A JPEG holds 64 KiB of XMP. A photo without an Exif date keeps its
  modification time, since apps date it by that; a backup that compares size and time can miss it.
- A file is replaced by a rename, so other hard links keep the old content. A lock serializes runs,
  and the next run deletes the `.tagkin-*` temporary file of a killed one.
- The journal holds each photo's identity and the replaced bytes, compressed, but never a picture.
  If a photo is unreadable, `undo` reverts only a file that is still as written.
"""
