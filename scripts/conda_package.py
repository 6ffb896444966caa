"""Unpack one conda-forge package, without its dependencies: conda_package.py SPEC FOLDER."""

import asyncio
import sys

import rattler


async def unpack(spec: str, folder: str) -> None:
    wanted = rattler.MatchSpec(spec)
    records = await rattler.solve(
        ["conda-forge"], [wanted], virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install([r for r in records if wanted.matches(r)], folder, show_progress=False)


if __name__ == "__main__":
    asyncio.run(unpack(sys.argv[1], sys.argv[2]))
